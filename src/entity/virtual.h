/*
 * Whether a VIRTUAL column depends on its row alone. MySQL computes such a column at each read, so
 * `live AS (ends > NOW())` changes with no write, and nothing would invalidate it.
 */
#pragma once

#include "entity/table.h"

/*
 * Sets each column's `dependency` to a static phrase, such as "the clock", if the column is VIRTUAL
 * and depends on more than its row. For any other column, it sets NULL.
 */
void virtual_find_dependencies(struct table *table);

/* Sets `is_watched` for each stored column that is used, or that a used column is computed from. */
void virtual_find_watched(struct table *table);
