/*
 * The two tables that shopcache keeps in a database.
 *
 *   shopcache_changes   the log, with a row for each change (changes.h)
 *   shopcache_heads     the log's head, under the empty name; migrate's note of each entity, under
 *                       the entity's name (notes.h); and lapses, under names that start with "!"
 *                       (lapses.h)
 */
#pragma once

#include "db/db.h"

#define CHANGES_TABLE "shopcache_changes"
#define HEADS_TABLE "shopcache_heads"

#define SCHEMA_FORMAT 3
#define SCHEMA_NO_TABLE (-1)
#define SCHEMA_MISMATCH(format)                                                                    \
    ((format) ? "is from a later version of shopcache" : "was not made by shopcache")

/* Conditions for the three kinds of row in HEADS_TABLE. */
#define SCHEMA_IS_HEAD "name < '!'"
#define SCHEMA_IS_LAPSE "name >= '!' AND name < '#'"
#define SCHEMA_IS_NOTE "name >= '#'"

extern const char schema_create_changes[], schema_create_heads[];

/*
 * Returns the statement that takes the change table from format 1 or 2 to today's. It does not
 * block writes, but can take long. It keeps the old columns, which old triggers still fill. Their
 * records have no body, so each costs a flush.
 */
const char *schema_upgrade(int64_t format);

/* Appends the statement that drops the old columns. */
void schema_add_drop_old_columns(struct buf *sql, bool has_format_2_columns);

/*
 * Sets `*format` to the change table's format version, to SCHEMA_NO_TABLE if there is no such
 * table, or to 0 if a table with that name was not made by shopcache. It blocks, and returns false
 * if MySQL fails.
 */
MUST_CHECK bool schema_read_format(struct db *db, int64_t *format);

/* Did the last statement fail because one of the two tables is missing, or denied to this user? */
bool schema_is_out_of_reach(const struct db *db);

/* Returns a cell's whole number, which may be negative; or 0 for anything else. */
int64_t schema_number(struct span cell);
