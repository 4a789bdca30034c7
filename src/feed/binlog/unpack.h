/*
 * Decompression. MariaDB compresses single events with zlib, and MySQL whole transactions with
 * zstd.
 */
#pragma once

#include "base/buf.h"
#include "feed/binlog/bytes.h"

/* No more of an event than this many bytes is kept in memory, compressed or not. */
#define EVENT_MAX_BYTES (16 << 20)

#define EVENT_HEADER_SIZE 19
#define EVENT_LENGTH_AT 9

/*
 * Decompresses `packed`, the compressed tail of a MariaDB event, and replaces `out` with the
 * result. Returns false, with `out` empty, if the data is damaged or too large.
 */
MUST_CHECK bool unpack_event(struct buf *out, struct bytes packed);

/* A Transaction_payload event that is being read. Set the first two fields, and zero the rest. */
struct payload {
    /* Gets each event of the transaction, cut off at EVENT_MAX_BYTES, for the time of the call. */
    void (*take)(void *argument, struct span event);
    void *argument;
    struct ZSTD_DCtx_s *stream;
    struct buf event;
    uint64_t missing; /* how many more bytes `event` has, once its header is there */
    bool is_damaged;
};

/* Decompresses the next part of the payload's body. The first part must have all its fields. */
void unpack_payload(struct payload *payload, struct bytes part);

/*
 * Frees what the payload holds, and readies it for the next. Returns false if it was not zstd, or
 * could not be read to the end of an event; `take` may have had some events by then.
 */
bool unpack_end(struct payload *payload);
