/* Reading an entity's table: its description, and rows by id. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

#define SELECT_MAX_IDS 128
#define SELECT_MAX_BYTES (2 << 20)

/* Asks MySQL for the table's columns, and has the entity adopt them. */
MUST_CHECK bool select_description(struct db *db, struct entity *entity);

struct selected {
    int64_t id;
    enum {
        SELECTED_NONE,
        SELECTED_ROW,
        SELECTED_TOO_LARGE,
        SELECTED_LEFT_OUT /* the rows before it took SELECT_MAX_BYTES */
    } found;
    struct buf *row; /* the caller's; receives the JSON */
};

/*
 * Fetches up to SELECT_MAX_IDS rows with one SELECT, in autocommit. An id may be there twice.
 * If the table turns out to have been altered, it is described again and the SELECT repeated.
 */
MUST_CHECK bool select_rows(struct db *db, struct entity *entity, struct selected *rows,
                            size_t count);

/* Describes the table and selects one id, which shows whether this user can serve it. */
MUST_CHECK bool select_try(struct db *db, struct entity *entity);

/* Appends the published columns, as row_encode wants them. */
void select_add_columns(struct buf *sql, const struct table *table);
