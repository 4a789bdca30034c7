/*
 * A Redis that restarts from a snapshot, or fails over to a replica that lagged, can bring revoked
 * entries back. So whenever its identity changes the node replays: it revokes every change that the
 * change table still has. These block.
 */
#pragma once

#include "cache/feed.h"

/* All zeros to begin with. */
struct recovery {
    uint64_t ticket; /* of the replay under way */
    size_t entity;
    bool has_replayed_rows;
    int64_t last_sequence;
    struct redis_scan scan;
};

/* Finds out which Redis this is now, and raises FAULT_REPLAY if that is news. False if it is away.
 */
MUST_CHECK bool recovery_survey(struct stores *stores, const struct entities *entities);

/* Does a little of the replay, if one is due, and clears FAULT_REPLAY at its end. */
enum feed_progress recovery_step(struct recovery *recovery, struct stores *stores,
                                 struct entities *entities);

/*
 * Leaves in Redis what a node needs to start while MySQL is away: that this Redis has been
 * replayed, and the description of the published columns.
 */
void recovery_leave_notes(struct stores *stores, const struct entity *entity);
void recovery_recall_description(struct stores *stores, struct entity *entity);
