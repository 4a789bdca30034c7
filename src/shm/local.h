/*
 * The local cache: a ring (shm/ring.h) in memory that only the node's own processes share. Any
 * thread may put and get without a lock, and a record may be evicted at any time.
 */
#pragma once

#include "base/buf.h"
#include "shm/ring.h"

struct local;

/*
 * Metadata that is stored with the bytes. The caller decides from it whether a record is still
 * valid: the local cache never expires or invalidates anything. `taken_at` and `valid_at` are from
 * clock_steady(), and `expires_at` is from clock_wall().
 */
struct local_stamp {
    uint64_t generation;   /* the id's, from before the fetch */
    int64_t taken_at;      /* when the fetch began */
    int64_t valid_at;      /* when the row was known to be current, or SYNC_NEVER */
    int64_t expires_at;    /* a hot entry's logical expiry, or 0 */
    int64_t ends_at;       /* the end of max_age or of the entry's TTL, by clock_steady */
    uint64_t is_too_large; /* the row is too large to serve, and no bytes are stored */
    uint64_t hash;         /* XXH3 of the bytes. local_get sets it. */
};

/*
 * Allocates `size` bytes of shared memory, index included, so call it before forking. A cache of
 * size 0 works but stores nothing.
 */
struct local *local_new(size_t size);
void local_free(struct local *local);

/*
 * Stores a copy of the stamp and the bytes under `key`, evicting the oldest records. A record
 * larger than 1/16 of the cache is silently dropped, and any earlier record for the key stays.
 */
void local_put(struct local *local, struct ring_key key, const struct local_stamp *stamp,
               struct span bytes);

void local_forget(struct local *local, struct ring_key key);

/*
 * Copies the key's record to `scratch`, fills `stamp`, and points `bytes` into `scratch`. Returns
 * false on a miss. The old contents of `scratch` may be lost either way.
 */
MUST_CHECK bool local_get(const struct local *local, struct ring_key key, struct buf *scratch,
                          struct local_stamp *stamp, struct span *bytes);

/* A ring_room whose context is a struct buf. It empties the buffer and reserves `size` bytes. */
void *local_room(void *scratch, size_t size);
