#include "feed/binlog/unpack.h"

#include <zlib.h>
#include <zstd.h>

#define FIELD_COMPRESSION 2
#define COMPRESSION_ZSTD 0

bool unpack_event(struct buf *out, struct bytes packed)
{
    uint64_t header = bytes_little(&packed, 1);
    uLongf length = bytes_big(&packed, header & 7);
    buf_clear(out);
    if (length > EVENT_MAX_BYTES ||
        uncompress((Bytef *)buf_reserve(out, length), &length, (const Bytef *)packed.rest.data,
                   packed.rest.length) != Z_OK)
        return false;
    out->length = length;
    return true;
}

static bool take_fields(struct bytes *body)
{
    for (uint64_t field; (field = bytes_packed(body));) {
        struct bytes value = {bytes_take(body, bytes_packed(body)), false};
        if (field == FIELD_COMPRESSION && bytes_packed(&value) != COMPRESSION_ZSTD)
            return false;
    }
    return !body->is_short;
}

static void split_events(struct payload *payload, struct span plain)
{
    struct buf *event = &payload->event;
    while (plain.length && !payload->is_damaged) {
        if (event->length < EVENT_HEADER_SIZE) {
            buf_add(event,
                    span_take_front(&plain, MIN(plain.length, EVENT_HEADER_SIZE - event->length)));
            if (event->length < EVENT_HEADER_SIZE)
                return;
            uint64_t length =
                bytes_little(&(struct bytes){{event->data + EVENT_LENGTH_AT, 4}, false}, 4);
            payload->is_damaged = length < EVENT_HEADER_SIZE;
            payload->missing = length - EVENT_HEADER_SIZE;
        }
        struct span part = span_take_front(&plain, MIN(plain.length, payload->missing));
        payload->missing -= part.length;
        buf_add(event, (struct span){part.data, MIN(part.length, EVENT_MAX_BYTES - event->length)});
        if (!payload->missing) {
            payload->take(payload->argument, buf_span(event));
            event->length = 0;
        }
    }
}

void unpack_payload(struct payload *payload, struct bytes part)
{
    if (!payload->stream) {
        payload->stream = must_have(ZSTD_createDStream());
        payload->is_damaged = !take_fields(&part);
    }
    char plain[1 << 14];
    ZSTD_inBuffer in = {part.rest.data, part.rest.length, 0};
    for (bool has_more = in.size; has_more && !payload->is_damaged;) {
        ZSTD_outBuffer out = {plain, sizeof plain, 0};
        payload->is_damaged = ZSTD_isError(ZSTD_decompressStream(payload->stream, &out, &in));
        split_events(payload, (struct span){plain, out.pos});
        has_more = in.pos < in.size || out.pos == out.size;
    }
}

bool unpack_end(struct payload *payload)
{
    bool is_whole = !payload->is_damaged && !payload->event.length;
    ZSTD_freeDStream(payload->stream);
    buf_free(&payload->event);
    *payload = (struct payload){payload->take, .argument = payload->argument};
    return is_whole;
}
