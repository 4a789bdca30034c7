/*
 * A write to a hot row is invalidated twice: by the writer, and a moment later by the feed, which
 * cannot tell that change from another program's. A load in between would be thrown away. So the
 * write reads the new row in its transaction, and leaves it as the local copy until the feed comes.
 *
 * The copy is stamped with the generation from before that read, plus the write's own move. Any
 * other change moves the generation once more, whether before or after the copy is stored.
 */
#pragma once

#include "worker/worker.h"

/* All zeros is a bridge with no row. The owner frees `row`. */
struct bridge {
    struct buf row;
    struct local_stamp stamp;
    const struct table *table;
};

/*
 * Call it just before the row is read, as `table` describes it. Returns the buffer that is to
 * receive the row, or NULL if the id does not seem hot.
 */
struct buf *bridge_begin(struct bridge *bridge, const struct worker *worker,
                         const struct entity *entity, const struct table *table, const char *id);

/* Stores the copy, if there is a row. Call it after the commit and the invalidation. */
void bridge_keep(const struct bridge *bridge, const struct worker *worker,
                 const struct entity *entity, const char *id);
