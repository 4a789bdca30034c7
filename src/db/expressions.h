/* The SQL that a table's definition has for a column: its default, or how it is generated. */
#pragma once

#include "db/db.h"
#include "entity/table.h"

/* Appends a column's name and then its expression to `found`, for each VIRTUAL column. */
MUST_CHECK bool expressions_read_virtual(struct db *db, const char *table, struct texts *found);

/* Appends the column's default, as SQL that can be selected. Nothing if it is unknown. */
MUST_CHECK bool expressions_read_default(struct db *db, const struct table *table,
                                         const struct column *column, struct buf *sql);
