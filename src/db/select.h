/*
 * Reads an entity's table: rows by id, or the rows of lists. Each function that takes a `db`
 * blocks, and returns false on failure; db_fault says why, and the outputs then mean nothing.
 */
#pragma once

#include "db/describe.h"

#define SELECT_MAX_IDS 128
#define SELECT_MAX_BYTES (2 << 20)

struct selected {
    const char *id;
    enum {
        SELECTED_NONE,
        SELECTED_ROW,
        SELECTED_TOO_LARGE,
        SELECTED_LEFT_OUT /* earlier rows used up SELECT_MAX_BYTES; ask for this id again */
    } found;
    struct buf *row; /* the caller's; receives the JSON, which is valid only with SELECTED_ROW */
};

/*
 * Fetches 1 to SELECT_MAX_IDS ids of a described entity, in autocommit. The caller sets each `id`
 * and `row`, and the call sets `found` and replaces the contents of `row`. An id may occur twice.
 * Rows take one statement, and lists one for every 32. An empty list is SELECTED_NONE. If the table
 * turns out to have been altered, it is described again and the fetch is repeated once.
 */
MUST_CHECK bool select_rows(struct db *db, struct entity *entity, struct selected *rows,
                            size_t count);

/*
 * Fetches up to `size` rows of one list, skipping its first `offset`. It sets `list` as select_rows
 * does. The list's `limit` does not apply. Unlike select_rows, it does not try again after
 * DB_ALTERED.
 */
MUST_CHECK bool select_page(struct db *db, const struct table *table, struct selected *list,
                            size_t offset, size_t size);

/* Describes the table and runs the entity's SELECT once. True means that this user can serve it. */
MUST_CHECK bool select_try(struct db *db, struct entity *entity);

/* Appends a select list of the published columns, in the form that row_encode expects. */
void select_add_columns(struct buf *sql, const struct table *table);
