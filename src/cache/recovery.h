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

/* Puts off a replay of all entries, while workers may go by an earlier description. */
void recovery_hold_back(struct health *health);

/* For when nothing says which entries are wrong: raises FAULT_REPLAY, for all of them. */
void recovery_doubt_all(struct health *health, const char *reason);

/*
 * An entry that lacks a newly published column would pass for a row in which that is NULL. So this
 * doubts all if the entity's shape is not `*shape`, or at first, not the one noted in Redis.
 */
void recovery_check_shape(struct stores *stores, const struct entity *entity, uint64_t *shape);

/*
 * Nodes do not learn of a failover at the same moment. A change that one of them revoked in another
 * Redis is done without having been revoked in ours, so this raises FAULT_REPLAY if there is one.
 * `since` is how far back to look, by clock_steady(); it is moved on.
 */
void recovery_watch_others(struct stores *stores, const struct entities *entities, int64_t *since);

/* Does a little of the replay, if one is due, and clears FAULT_REPLAY at its end. */
enum feed_progress recovery_step(struct recovery *recovery, struct stores *stores,
                                 struct entities *entities);

/*
 * Leaves in Redis what a node needs to start while MySQL is away: that this Redis has been
 * replayed, and the description of the published columns. Also their shape.
 */
void recovery_leave_notes(struct stores *stores, const struct entity *entity);
void recovery_recall_description(struct stores *stores, struct entity *entity);
