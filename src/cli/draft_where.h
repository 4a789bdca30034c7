/* Guesses from names and types which columns mark a row as deleted or as published. */
#pragma once

#include "db/db.h"
#include "entity/table.h"

/* Fills an empty `where` with a condition for the rows to show, if the table has such columns. */
MUST_CHECK bool draft_where_guess(struct db *db, const struct table *table, struct buf *where);
