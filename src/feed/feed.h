/* The change feed: revoking what the change table records. These block. */
#pragma once

#include "cache/backends.h"

#define FEED_TOO_NEW "the change table is from a later version of shopcache; upgrade this node"

enum feed_progress {
    FEED_FAILED,
    FEED_MORE,
    FEED_DONE
};

/*
 * Returns false if the change table's format is newer than this build knows. Until a later call
 * finds otherwise, the node then leaves the table alone, refuses writes and does not read Redis.
 */
bool feed_check_format(struct backends *backends);

/*
 * Revokes one batch of pending rows, and only then marks exactly those done. FEED_DONE says that
 * everything committed before the call has been revoked, or that there is no change table.
 */
enum feed_progress feed_drain(struct backends *backends, struct entities *entities);

/* Raises FAULT_BEHIND if any change is pending. Called in place of a drain while Redis is away. */
void feed_check_backlog(struct backends *backends, struct entities *entities);

/* Removes one batch of rows that are older than any ordinary entry can be. */
enum feed_progress feed_prune(struct backends *backends, const struct entity *entity);
