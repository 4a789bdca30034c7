/*
 * Batches a worker's cache misses: ids of one entity that wait together share one SELECT. Call
 * these functions on the event loop. None blocks.
 */
#pragma once

#include "cache/load.h"
#include "worker/loaders.h"

/* A new miss is refused when this many misses of its entity are waiting. */
#define MISSES_MAX_WAITING 1024

/* The limit for a part of a compound response is higher: one response may have thousands. */
#define MISSES_MAX_PARTS 16384

struct misses;

/* The caller sets the fields up to `done`, and keeps the miss and its id alive until `done`. */
struct miss {
    struct entity *entity;
    const char *id;
    bool is_part;        /* of a compound response */
    bool bypasses_redis; /* only SELECT: take no lock, and store nothing */
    /*
     * Called once, on a later turn of the loop. `load` is valid only during the call. Its result is
     * LOAD_TIMED_OUT if no thread was free within mysql.timeout.
     */
    void (*done)(struct miss *miss, const struct load *load);
    enum lane lane;
    int64_t deadline;
    TAILQ_ENTRY(miss) queue;
    bool is_waiting; /* it is in the queue, so its load has not begun */
};

/* The arguments must outlive the result. No miss may be outstanding at misses_free. */
struct misses *misses_new(const struct config *config, const struct health *health,
                          struct loaders *loaders, struct event_base *loop);
void misses_free(struct misses *misses);

/* Queues a miss. Returns false, and never calls `done`, if the entity's queue is at its limit. */
MUST_CHECK bool misses_add(struct misses *misses, struct miss *miss);

/*
 * Times out the waiting misses that are past their deadline, and updates the queue's gauge. Call it
 * periodically.
 */
void misses_tick(struct misses *misses, int64_t now);
