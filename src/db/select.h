/* Reading an entity's table: rows by id, or the rows of lists. */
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
        SELECTED_LEFT_OUT /* the rows before it took SELECT_MAX_BYTES */
    } found;
    struct buf *row; /* the caller's; receives the JSON */
};

/*
 * Fetches up to SELECT_MAX_IDS rows with one SELECT, or as many lists with one for each 32, in
 * autocommit. An id may be there twice. An empty list is SELECTED_NONE.
 * If the table turns out to have been altered, it is described again and the SELECT repeated.
 */
MUST_CHECK bool select_rows(struct db *db, struct entity *entity, struct selected *rows,
                            size_t count);

/* Fetches `size` rows of one list, after its first `offset`, with no second try. */
MUST_CHECK bool select_page(struct db *db, const struct table *table, struct selected *list,
                            size_t offset, size_t size);

/* Describes the table and selects one id, which shows whether this user can serve it. */
MUST_CHECK bool select_try(struct db *db, struct entity *entity);

/* Appends the published columns, as row_encode wants them. */
void select_add_columns(struct buf *sql, const struct table *table);
