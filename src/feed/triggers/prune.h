/*
 * Deletes old records from the change table. Pruning is always safe: a checkpoint from before the
 * deleted records finds a gap, and its primary is flushed.
 */
#pragma once

#include "feed/feed.h"

/* Start with all zeros. */
struct pruning {
    int64_t due_at;
    int64_t sampled_at;
    int64_t sampled_position; /* the head at `sampled_at` */
    int64_t last;             /* the rows up to this position are due for deletion */
    int64_t pruned;           /* the rows up to this position have been deleted */
};

/*
 * Deletes one page of rows, if any are due. The feed must have a head. It blocks on MySQL. Returns
 * true if more are due, and false if none are or MySQL has failed.
 */
bool prune_step(struct pruning *pruning, struct feed *feed);
