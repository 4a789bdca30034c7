/*
 * Compares a few cached entries with MySQL. It is the last net: a wrong entry shows that the feed
 * has missed a change, and others with it, so the whole table is flushed.
 */
#pragma once

#include "cache/backends.h"
#include "redis/scan.h"

/* One entity's progress. It starts as zeros. */
struct audit_progress {
    int64_t due_at;
    bool is_queued; /* `due_at` is its place in the node's queue */
    struct scan scan;
};

/*
 * Is it the entity's turn? An entity joins the node's queue every audit_every. Each takes up a
 * second there, or its audit_every if that is shorter, so more tables are audited less often.
 * `*queue_ends_at` starts as 0.
 */
bool audit_is_due(struct audit_progress *progress, int64_t *queue_ends_at,
                  const struct entity *entity, int64_t now);

/*
 * Audits up to 32 ids: up to half that were just read from Redis, and the rest from the next keys
 * of a scan. The entity must have been described. A wrong entry is replaced, counted and logged. An
 * entry that is only waiting for its invalidation is not counted as wrong. Scanned keys from an
 * earlier definition of the entity are deleted.
 *
 * It runs on the keeper's maintenance thread. It blocks on Redis and MySQL, and for up to two
 * seconds on the feed thread. If a backend fails, the affected ids are skipped.
 */
void audit_step(struct audit_progress *progress, struct backends *backends,
                const struct entities *entities, struct entity *entity);
