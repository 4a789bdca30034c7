/*
 * How often each id of one entity is read, in a fixed amount of shared memory. All zeros is empty.
 *
 * This is HeavyKeeper (Gong et al., 2018): a bucket counts for one id, and any other id wears it
 * down with a chance that falls exponentially with its count. So a scan cannot add to a count, and
 * can hardly take from a large one. Nobody locks; a race loses a read or two.
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define SKETCH_ROWS 2
#define SKETCH_WIDTH (1 << 14)
#define SKETCH_SIGHTINGS 4096

/* What workers tell the keeper about an id. Here an id is its number; see shm/node.c. */
enum sighting {
    SIGHTING_HOT,      /* it is read at hot_rate or more */
    SIGHTING_HALF_HOT, /* at half of that or more, which puts off its demotion */
    SIGHTING_FETCHED,  /* it has just been answered from Redis */
    SIGHTING_LOADED,   /* it has just been stored as an ordinary id */
    SIGHTING_KINDS,
};

struct sketch {
    _Atomic uint64_t buckets[SKETCH_ROWS][SKETCH_WIDTH];
    struct sightings {
        _Atomic uint64_t head;
        _Atomic uint64_t slots[SKETCH_SIGHTINGS]; /* an id plus one, or 0 */
    } rings[SIGHTING_KINDS];
};

/*
 * Counts a read. Returns the sighting that is due, or SIGHTING_KINDS: one is when the id reaches
 * `hot_rate`, and twice a second from then on.
 */
enum sighting sketch_count(struct sketch *sketch, uint64_t id, int64_t hot_rate, int64_t now);

/* Reads a second, over the last second at most. */
int64_t sketch_rate(const struct sketch *sketch, uint64_t id, int64_t now);

void sketch_sight(struct sketch *sketch, enum sighting kind, uint64_t id);

/* Takes out up to `most` sightings, the newest first, and returns how many. Ids may repeat. */
size_t sketch_take(struct sketch *sketch, enum sighting kind, uint64_t *ids, size_t most);
