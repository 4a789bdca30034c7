/* The local cache: a ring in memory that only a node's own processes share. */
#pragma once

#include "base/buf.h"
#include "shm/ring.h"

struct local;

/* What the caller keeps beside the bytes. Nothing here looks at it, but for the hash. */
struct local_stamp {
    uint64_t generation;
    int64_t taken_at;
    int64_t valid_at;
    int64_t expires_at;
    uint64_t is_too_large; /* then there are no bytes */
    uint64_t hash;         /* XXH3 of the bytes. local_get sets it. */
};

/* Takes `size` bytes in all; a size of 0 keeps nothing. Call it before forking. */
struct local *local_new(size_t size);
void local_free(struct local *local);

/* Overwrites the oldest records. Bytes that would take over 1/16 of the size are not kept. */
void local_put(struct local *local, struct ring_key key, const struct local_stamp *stamp,
               struct span bytes);

/* Copies a record to `scratch`, and points `bytes` at it. False if there is none. */
MUST_CHECK bool local_get(const struct local *local, struct ring_key key, struct buf *scratch,
                          struct local_stamp *stamp, struct span *bytes);

/* A ring_room whose context is a struct buf, which it empties. */
void *local_room(void *scratch, size_t size);
