/* What the master hands to the processes that it forks. */
#pragma once

#include "cache/node.h"

/* A child has this long to finish its requests after TERM. Then it is killed. */
#define CHILD_DRAIN_TIME (10 * SECOND)

/* One whose heartbeat stands still for this long is killed. */
#define CHILD_HANG_TIME (10 * SECOND)

struct child_setup {
    const struct config *config;
    struct node *node;
    struct local *local;
    int listener;
    _Atomic int64_t *heartbeat; /* changes often; above 0 once the child is ready */
};

/* Each runs in its own process, and returns when that has drained. */
void worker_run(const struct child_setup *setup);
void keeper_run(const struct child_setup *setup);
