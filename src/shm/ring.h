/*
 * A bounded, lock-free map of byte strings, in memory that processes share. Memory that is all
 * zeros is an empty ring.
 *
 * No lock is taken, so any process may be killed or stopped at any instruction without holding up
 * the others. A record may be evicted at any time, but a record that is returned is complete and
 * was stored under that key. Even if the memory is corrupt, nothing outside it is read or written.
 */
#pragma once

#include "base/span.h"

#include <stdatomic.h>

/* The layout of a ring. Each process computes it from the size, and it is not itself shared. */
struct ring {
    size_t bucket_count;
    size_t start_words;     /* a record starts at an offset below this */
    size_t record_words;    /* the longest record; this many spare words follow, so none wraps */
    _Atomic uint64_t *head; /* words reserved since the start */
    _Atomic uint64_t *slots;
    _Atomic uint64_t *records;
};

struct ring_key {
    uint64_t space; /* which entity */
    struct span id;
};

struct ring_record {
    struct span label; /* the caller's metadata */
    struct span bytes;
    uint64_t hash; /* XXH3 of the bytes. ring_get sets it. */
};

/* Returns `size` bytes to copy a record into, aligned for any integer, or NULL to refuse. */
typedef void *ring_room(void *context, size_t size);

#define RING_LEAST_SIZE 64

/*
 * Returns the layout of a ring in `memory`, without reading or writing it. The caller owns
 * `memory`, which must be aligned to 64 bytes and have at least RING_LEAST_SIZE bytes.
 */
struct ring ring_over(void *memory, size_t size);

/*
 * Stores a copy of the record under `key`, evicting the oldest records. A record larger than 1/16
 * of the ring is dropped, with false as the result, and any earlier record for the key stays.
 */
bool ring_put(const struct ring *ring, struct ring_key key, const struct ring_record *record);

/* Evicts the key's record, if there is one. */
void ring_forget(const struct ring *ring, struct ring_key key);

/*
 * Copies the key's record, label first, into memory from `room`, and points `record` at the copy.
 * Returns false if the record is absent or torn, or if `room` refuses. `room` is called at most
 * once, possibly on a miss too, and the caller owns its memory.
 */
MUST_CHECK bool ring_get(const struct ring *ring, struct ring_key key, ring_room *room,
                         void *context, struct ring_record *record);
