/*
 * Decompression. MariaDB compresses single events with zlib, and MySQL whole transactions with
 * zstd.
 */
#pragma once

#include "base/buf.h"
#include "feed/binlog/bytes.h"

/* An event that decompresses to more bytes than this is treated as undecodable. */
#define UNPACK_MAX_BYTES (64 << 20)

#define EVENT_HEADER_SIZE 19
#define EVENT_LENGTH_AT 9

/*
 * Decompresses `packed`, the compressed tail of a MariaDB event, and replaces `out` with the
 * result. Returns false, with `out` empty, if the data is damaged or too large.
 */
MUST_CHECK bool unpack_event(struct buf *out, struct bytes packed);

/*
 * Calls `take(argument, event)` for each event in the body of a Transaction_payload. Only one event
 * is in memory at a time, and it is valid only during the call. Returns false if the payload is not
 * zstd or could not be read to its end; `take` may have had some events by then.
 */
MUST_CHECK bool unpack_transaction(struct bytes body, void (*take)(void *, struct span),
                                   void *argument);
