/*
 * The SQL in a column's definition: its default, or the expression that generates it. Both
 * functions block, and return false if MySQL fails.
 */
#pragma once

#include "db/db.h"
#include "entity/table.h"

/*
 * Appends a column's name and then its expression to `found`, for each VIRTUAL column. `table` is
 * an unquoted name.
 */
MUST_CHECK bool expressions_read_virtual(struct db *db, const char *table, struct texts *found);

/*
 * Appends the column's default as an SQL expression. Appends nothing if there is no default, or it
 * cannot be read exactly.
 */
MUST_CHECK bool expressions_read_default(struct db *db, const struct table *table,
                                         const struct column *column, struct buf *sql);
