/*
 * A Redis that restarts from a snapshot, or fails over to a replica that lagged, can bring revoked
 * entries back. So whenever its identity changes the node replays: it revokes every change that the
 * change table still has. These block.
 */
#pragma once

#include "feed/feed.h"

/* How far a replay has got. All zeros to begin with. */
struct recovery {
    uint64_t ticket; /* of the replay under way */
    size_t entity;
    bool has_replayed_rows;
    int64_t last_sequence;
    struct redis_scan scan;
};

/* Reads Redis's identity, and raises FAULT_REPLAY if it has changed. False if Redis is away. */
MUST_CHECK bool recovery_survey(struct backends *backends, const struct entities *entities);

/* Puts off a replay of all entries, while workers may go by an earlier description. */
void recovery_hold_back(struct health *health);

/* Starts a replay that revokes every entry. Called when the feed cannot say which ones changed. */
void recovery_doubt_all(struct health *health, const char *reason);

/*
 * An entry that lacks a newly published column would pass for a row in which that is NULL. So this
 * calls recovery_doubt_all if the entity's shape differs from `*shape`, which it then updates.
 * While `*shape` is 0, the shape in Redis's note stands in for it.
 */
void recovery_check_shape(struct backends *backends, const struct entity *entity, uint64_t *shape);

/*
 * Nodes do not learn of a failover at the same moment. A change that one of them revoked in another
 * Redis is done without having been revoked in ours, so this raises FAULT_REPLAY if there is one.
 * `since` is how far back to look, by clock_steady(); it is moved on.
 */
void recovery_watch_others(struct backends *backends, const struct entities *entities,
                           int64_t *since);

/* Does a little of the replay, if one is due, and clears FAULT_REPLAY at its end. */
enum feed_progress recovery_step(struct recovery *recovery, struct backends *backends,
                                 struct entities *entities);

/*
 * Writes the notes that a node needs to start while MySQL is away: that this Redis has been
 * replayed, and the description and shape of the published columns.
 */
void recovery_leave_notes(struct backends *backends, const struct entity *entity);

/* Has the entity, and the workers, adopt the description in Redis's note, if there is one. */
void recovery_recall_description(struct backends *backends, struct entity *entity);
