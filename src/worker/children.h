/* Read-your-writes for the rows that a foreign key changes along with a written row. */
#pragma once

#include "cache/backends.h"

/*
 * Call it after a deletion or an update in `table` has committed. Only the feed knows what the
 * cascade has invalidated, so this blocks until the node has followed each table that the write can
 * reach. A table that takes over a second, or whose feed does not see cascades, is flushed instead.
 */
void children_await(struct backends *backends, const struct entities *entities,
                    const struct table *table, bool is_deletion);
