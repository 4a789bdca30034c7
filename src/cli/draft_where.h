/* Guesses from names and types which columns flag a row as deleted or as published. */
#pragma once

#include "db/db.h"
#include "entity/table.h"

/*
 * Writes a condition for the rows to serve, such as "deleted_at IS NULL", to the empty `where`.
 * `where` stays empty if the table has no such columns. It may block on MySQL, and fails only if
 * that query does.
 */
MUST_CHECK bool draft_where_guess(struct db *db, const struct table *table, struct buf *where);
