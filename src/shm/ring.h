/*
 * A bounded map of byte strings, in memory that processes share. All zeros is an empty one.
 *
 * Nobody takes a lock, so any process may be killed or stopped at any instruction. A record may
 * vanish at any time, but one that is returned is whole. Whatever the memory holds, nothing outside
 * it is touched.
 */
#pragma once

#include "base/span.h"

#include <stdatomic.h>

/* Where the parts of a ring lie. It is worked out from the size, and is not itself shared. */
struct ring {
    size_t bucket_count;
    size_t start_words;     /* where a record may start */
    size_t record_words;    /* the longest record; as much again follows, so none wraps */
    _Atomic uint64_t *head; /* words reserved since the start */
    _Atomic uint64_t *slots;
    _Atomic uint64_t *records;
};

struct ring_key {
    uint64_t space; /* which entity */
    struct span id;
};

struct ring_record {
    struct span label; /* what the caller keeps beside the bytes */
    struct span bytes;
    uint64_t hash; /* XXH3 of the bytes. ring_get sets it. */
};

/* Gives `size` bytes, aligned for any integer, to copy a record to. NULL if there are none. */
typedef void *ring_room(void *context, size_t size);

#define RING_LEAST_SIZE 64

/* `memory` is aligned to 64 bytes, and has RING_LEAST_SIZE or more. */
struct ring ring_over(void *memory, size_t size);

/* Overwrites the oldest records. One that would take over 1/16 of the size is not kept. */
void ring_put(const struct ring *ring, struct ring_key key, const struct ring_record *record);

/* Copies a record to `room`, with its label first, and points `record` at it. False if none. */
MUST_CHECK bool ring_get(const struct ring *ring, struct ring_key key, ring_room *room,
                         void *context, struct ring_record *record);
