/* Deleting old records. A checkpoint from before them costs a sweep, but is never trusted. It
 * blocks. */
#pragma once

#include "cache/backends.h"

/* One entity's. All zeros to begin with. */
struct pruning {
    int64_t marked_at;
    int64_t mark;   /* the position at that time */
    int64_t last;   /* the records up to here are to go */
    int64_t pruned; /* and those up to here have gone */
};

/* Deletes a page, if any is due. True if there are more. */
bool prune_step(struct pruning *pruning, struct backends *backends, const struct entity *entity,
                int64_t now);
