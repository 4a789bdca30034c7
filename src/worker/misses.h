/* The ids that a worker's loop has to load. Those that wait together share one SELECT. */
#pragma once

#include "cache/load.h"
#include "worker/loaders.h"

#define MISSES_MAX_WAITING 1024

/* One page may have thousands of parts. */
#define MISSES_MAX_PARTS 16384

struct misses;

struct miss {
    struct entity *entity;
    const char *id;
    bool is_part; /* of a page */
    bool bypasses_redis;
    /* Called once, later, from the loop. `load` lasts only for the call, and has timed out if
     * no thread was free within mysql.timeout. */
    void (*done)(struct miss *miss, const struct load *load);
    int64_t deadline;
    TAILQ_ENTRY(miss) queue;
};

struct misses *misses_new(const struct config *config, const struct health *health,
                          struct loaders *loaders, struct event_base *loop);
void misses_free(struct misses *misses);

/* Queues a miss. False if the most of its entity are waiting already. */
MUST_CHECK bool misses_add(struct misses *misses, struct miss *miss);

/* Ends the waiting misses whose deadline has passed, and sets the gauge. Call it often. */
void misses_tick(struct misses *misses, int64_t now);
