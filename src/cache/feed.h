/* The change feed: revoking what the change table records. These block. */
#pragma once

#include "cache/stores.h"

enum feed_progress {
    FEED_FAILED,
    FEED_MORE,
    FEED_DONE
};

/*
 * Revokes one batch of pending rows, and only then marks exactly those done. FEED_DONE says that
 * everything committed before the call has been revoked, or that there is no change table.
 */
enum feed_progress feed_drain(struct stores *stores, struct entities *entities);

/* For when Redis cannot be reached: raises FAULT_BEHIND if any change is waiting for it. */
void feed_note_backlog(struct stores *stores, struct entities *entities);

/* Removes one batch of rows that are older than any ordinary entry can be. */
enum feed_progress feed_prune(struct stores *stores, const struct entity *entity);

/* revoke_ids. With layout = logical, Java goes on reading a revoked entry, so this also rebuilds.
 */
MUST_CHECK bool feed_purge(struct stores *stores, struct entity *entity, const int64_t *ids,
                           size_t count, bool *were_hot);

/* Revokes, then rebuilds those that are hot. `ids` may repeat, and is overwritten. */
MUST_CHECK bool feed_revoke(struct stores *stores, struct entity *entity, int64_t *ids,
                            size_t count);
