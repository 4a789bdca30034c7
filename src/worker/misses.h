/* A cache miss as a job for a loader thread. The misses of one entity share a SELECT. */
#pragma once

#include "cache/load.h"
#include "worker/worker.h"

/* The caller sets the fields up to `done`, and keeps the miss and its id alive until `done`. */
struct miss {
    struct worker *worker;
    struct entity *entity;
    const char *id;
    bool bypasses_redis; /* only SELECT: take no lock, and store nothing */
    /*
     * Called once on the loop, perhaps before misses_add returns. `load` is valid only during the
     * call. Unless `job.outcome` is JOB_DONE, its result is LOAD_FAILED.
     */
    void (*done)(struct miss *miss, const struct load *load);
    struct job job;
    struct load load;
};

/* Call it on the event loop. It never blocks. */
void misses_add(struct miss *miss);
