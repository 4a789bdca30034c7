/*
 * Estimates how often each id of one entity is read, in a fixed amount of shared memory. All zeros
 * is an empty sketch.
 *
 * This is HeavyKeeper (Gong et al., 2018). A bucket counts the reads of one id. A read of any other
 * id decrements the count, with a probability that falls exponentially as the count grows. So a
 * scan over many ids cannot inflate a count, and can hardly reduce a large one. No lock is taken,
 * and a race loses a read or two.
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define SKETCH_ROWS 2
#define SKETCH_WIDTH (1 << 14)
#define SKETCH_SIGHTINGS 4096

/*
 * A sighting is a worker's report to the keeper about an id. In this file an id is its 64-bit
 * number; see number_of in shm/node.c.
 */
enum sighting {
    SIGHTING_HOT,      /* it is read at hot_rate or more */
    SIGHTING_HALF_HOT, /* it is read at hot_rate / 2 or more, which postpones its demotion */
    SIGHTING_FETCHED,  /* it has just been served from Redis */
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
 * Counts a read, and returns the kind of sighting that is due, or SIGHTING_KINDS if none is. The
 * caller queues it with sketch_sight. SIGHTING_HOT is due as soon as the id's count reaches
 * `hot_rate`. The rate is also checked twice a second while the id is being read, and each check
 * may give SIGHTING_HOT or SIGHTING_HALF_HOT. `hot_rate` must be positive: with 0, every read is
 * hot. `now` is from clock_steady().
 */
enum sighting sketch_count(struct sketch *sketch, uint64_t id, int64_t hot_rate, int64_t now);

/* Estimates the id's reads per second, over about the last second. 0 if no bucket tracks the id. */
int64_t sketch_rate(const struct sketch *sketch, uint64_t id, int64_t now);

/* Queues a sighting. Each kind keeps its newest SKETCH_SIGHTINGS, and older ones are lost. */
void sketch_sight(struct sketch *sketch, enum sighting kind, uint64_t id);

/* Moves up to `most` sightings to `ids`, newest first, and returns how many. Ids may repeat. */
size_t sketch_take(struct sketch *sketch, enum sighting kind, uint64_t *ids, size_t most);
