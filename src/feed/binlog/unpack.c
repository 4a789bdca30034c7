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
    if (length > UNPACK_MAX_BYTES ||
        uncompress((Bytef *)buf_reserve(out, length), &length, (const Bytef *)packed.rest.data,
                   packed.rest.length) != Z_OK)
        return false;
    out->length = length;
    return true;
}

/* Unpacks until `event` has `length` bytes. False if they run out first. */
static bool fill(ZSTD_DStream *stream, ZSTD_inBuffer *in, struct buf *event, size_t length)
{
    size_t missing = length - event->length;
    ZSTD_outBuffer out = {buf_reserve(event, missing), missing, 0};
    for (size_t before = SIZE_MAX; out.pos < out.size && in->pos + out.pos != before;) {
        before = in->pos + out.pos;
        if (ZSTD_isError(ZSTD_decompressStream(stream, &out, in)))
            break;
    }
    event->length += out.pos;
    return event->length == length;
}

bool unpack_transaction(struct bytes body, void (*take)(void *, struct span), void *argument)
{
    for (uint64_t field; (field = bytes_packed(&body));) {
        struct bytes value = {bytes_take(&body, bytes_packed(&body)), false};
        if (field == FIELD_COMPRESSION && bytes_packed(&value) != COMPRESSION_ZSTD)
            return false;
    }
    ZSTD_DStream *stream = must_have(ZSTD_createDStream());
    ZSTD_inBuffer in = {body.rest.data, body.rest.length, 0};
    struct buf event = {0};
    while (fill(stream, &in, &event, EVENT_HEADER_SIZE)) {
        size_t length = bytes_little(&(struct bytes){{event.data + EVENT_LENGTH_AT, 4}, false}, 4);
        if (length < EVENT_HEADER_SIZE || length > UNPACK_MAX_BYTES ||
            !fill(stream, &in, &event, length))
            break;
        take(argument, buf_span(&event));
        event.length = 0;
    }
    bool is_whole = !body.is_short && !event.length && in.pos == in.size;
    ZSTD_freeDStream(stream);
    buf_free(&event);
    return is_whole;
}
