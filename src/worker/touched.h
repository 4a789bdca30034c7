/*
 * The set of cache entries that one write makes stale, across every entity, list and lookup of its
 * table. The functions that take `backends` block, and run on a loader thread.
 */
#pragma once

#include "cache/invalidate.h"
#include "db/modify.h"
#include "worker/worker.h"

/* All zeros is the empty set. */
struct touched {
    struct touch *items;
    size_t count;
};

/* Adds an entry, with a copy of `id`, unless the set has it already. */
void touched_add(struct touched *touched, struct entity *entity, const char *id);

/* Does any other entity, list or lookup read this entity's table? */
bool touched_has_others(const struct entities *entities, const struct entity *entity);

/*
 * Reads the row with modify_look, inside the write's transaction, and adds the id that the row now
 * has in each entity, list and lookup of the table. The caller sets the first five fields of
 * `look`. If the row is found, `stored_id` is replaced by its id in `entity`, as MySQL stores it. A
 * missing row is not a failure: check `look->is_found`. A list or entity that has not been
 * described, or whose id columns are gone, is skipped. Returns false if MySQL fails.
 */
MUST_CHECK bool touched_look(struct touched *touched, struct backends *backends,
                             const struct entities *entities, const struct entity *entity,
                             struct look *look, struct buf *stored_id);

/*
 * Inserts a change record for each touched [entity] that has no triggers to do so, so that other
 * nodes learn of the write. Call it inside the write's transaction. Does nothing with another
 * feed. Returns false if MySQL fails.
 */
MUST_CHECK bool touched_record(const struct touched *touched, struct backends *backends);

/*
 * Invalidates every entry, in Redis and on this node, and notes which were hot. Returns false if
 * Redis failed. This node then still serves none of the old entries, and the feed invalidates them
 * in Redis later. With no feed to do that, their entities are flushed.
 */
MUST_CHECK bool touched_invalidate(struct touched *touched, struct backends *backends);

/* Queues a rebuild of the entries that were hot, and frees and empties the set. Does no I/O. */
void touched_finish(struct touched *touched, struct rebuilder *rebuilder);
