/*
 * What one write makes stale, across everything that reads its table. The functions that take
 * `backends` block, and run on a loader thread.
 */
#pragma once

#include "cache/invalidate.h"
#include "db/modify.h"
#include "query/change.h"
#include "worker/worker.h"

/* All zeros is the empty set. */
struct touched {
    struct touch *items;
    size_t count;
    struct invalidations all; /* the items' ids, and the entities to flush */

    /* The row before and after the write: its values of the columns that its readers go by. */
    const struct column **columns;
    size_t column_count;
    struct buf images[2];
    struct span *values[2]; /* NULL while there is no row */
};

/* Does anything else read this entity's table? */
bool touched_has_others(const struct entities *entities, const struct entity *entity);

/*
 * Reads the row with modify_look, inside the write's transaction, and remembers it. The caller sets
 * the first five fields of `look`. If the row is found, `stored_id` is replaced by its id, as MySQL
 * spells it. A missing row is not a failure: check `look->is_found`. Returns false if MySQL fails.
 */
MUST_CHECK bool touched_look(struct touched *touched, struct backends *backends,
                             const struct entities *entities, const struct entity *entity,
                             struct look *look, struct buf *stored_id);

/*
 * Works out the set from the rows that have been looked at, and always adds the entity's own `id`.
 * A reader that has not been described, or whose columns are gone, is skipped. Call it once, before
 * the transaction ends. Returns false if MySQL fails.
 */
MUST_CHECK bool touched_settle(struct touched *touched, struct backends *backends,
                               const struct entities *entities, const struct entity *entity,
                               const char *id);

/*
 * Inserts a change record for each touched [entity] that has no triggers to do so, so that other
 * nodes learn of the write. Call it inside the write's transaction. Does nothing with another
 * feed. Returns false if MySQL fails.
 */
MUST_CHECK bool touched_record(const struct touched *touched, struct backends *backends);

/*
 * Invalidates every entry, in Redis and on this node, and notes which were hot. Returns false if
 * Redis failed. This node then still serves none of the old entries, and the feed invalidates them
 * in Redis later. With no feed to do that, their entities are flushed. The feed also has the hot
 * entries rebuilt, so only with no feed does this schedule that.
 */
MUST_CHECK bool touched_invalidate(struct touched *touched, struct backends *backends);

/* Did touched_invalidate find a hot entry of the id? */
bool touched_is_hot(const struct touched *touched, const struct entity *entity, const char *id);

/* Frees and empties the set. */
void touched_free(struct touched *touched);
