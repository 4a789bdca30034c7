/*
 * Deletes old records from the change table. Pruning is always safe: a checkpoint from before the
 * deleted records finds a gap, and its primary is flushed.
 */
#pragma once

#include "cache/backends.h"

/* The progress of pruning one entity's log. Start with all zeros. */
struct pruning {
    int64_t sampled_at;
    int64_t sampled_position; /* the node's position at `sampled_at` */
    int64_t last;             /* the records up to this position are due for deletion */
    int64_t pruned;           /* the records up to this position have been deleted */
};

/*
 * Deletes one page of records, if any are due. It blocks on MySQL. Returns true if more are due,
 * and false if none are or MySQL failed. `entity` must be an [entity], not a list, and `now` is by
 * clock_steady.
 */
bool prune_step(struct pruning *pruning, struct backends *backends, const struct entity *entity,
                int64_t now);
