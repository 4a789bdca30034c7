/* Compressed events: MariaDB's, which zlib packs one at a time, and Oracle's whole transactions. */
#pragma once

#include "base/buf.h"
#include "binlog/bytes.h"

/* An event that unpacks to more counts as one that cannot be decoded. */
#define UNPACK_MAX_BYTES (64 << 20)

#define EVENT_HEADER_SIZE 19
#define EVENT_LENGTH_AT 9

/* Replaces `out` with what the end of one of MariaDB's compressed events holds. */
MUST_CHECK bool unpack_event(struct buf *out, struct bytes packed);

/* Gives `take` each event in the body of a Transaction_payload, and holds only one at a time. */
MUST_CHECK bool unpack_transaction(struct bytes body, void (*take)(void *, struct span),
                                   void *argument);
