/*
 * Reads an entity's rows by id, or the results of a list or a query. Each function that takes a
 * `db` blocks, and returns false on failure; db_fault says why, and the outputs then mean nothing.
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
    int64_t until;   /* when the :now that it was read with moves, by the wall clock; or 0 */
};

/*
 * Fetches 1 to SELECT_MAX_IDS ids of a described entity, in autocommit. The caller sets each `id`
 * and `row`, and the call sets `found` and replaces the contents of `row`. An id may occur twice.
 * Rows take one statement, lists one for every 32, and queries one each. A result with no rows is
 * SELECTED_NONE only if it would have been one row. If the table
 * turns out to have been altered, it is described again and the fetch is repeated once.
 */
MUST_CHECK bool select_rows(struct db *db, struct entity *entity, struct selected *rows,
                            size_t count);

/* Describes the table and runs each of the entity's SELECTs once. True means that this user can
 * serve it. */
MUST_CHECK bool select_try(struct db *db, struct entity *entity);
