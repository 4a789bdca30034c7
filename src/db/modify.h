/*
 * Changes one row of an entity's table, inside a transaction that the caller has begun. modify_row
 * and modify_look block, and return false if the statement fails; db_fault says why.
 */
#pragma once

#include "db/db.h"
#include "entity/body.h"

enum modify_kind {
    MODIFY_UPDATE,
    MODIFY_PATCH,
    MODIFY_INSERT,
    MODIFY_DELETE
};

/*
 * Updates or deletes the row with this `id`, or inserts a row. `zone` comes from fit_check.
 * Sets `*found` if a row matched, even if no value changed, and sets `*insert_id` to the
 * AUTO_INCREMENT value that MySQL reports. Neither `body` nor `zone` may be NULL. `body` must have
 * no fields for MODIFY_DELETE, and at least one for MODIFY_UPDATE.
 */
MUST_CHECK bool modify_row(struct db *db, const struct table *table, enum modify_kind kind,
                           const char *id, const struct body *body, const char *zone, bool *found,
                           uint64_t *insert_id);

/* A read of the row that is being written, whether or not the row passes `where`. */
struct look {
    const struct table *table;
    const char *id;
    bool is_before;     /* read before the change: lock the row */
    struct buf *row;    /* unless NULL, receives the row from row_encode_as_stored */
    struct buf *served; /* unless NULL, receives the row as a read returns it */
    /* `on_columns` gets the value of each of these, in the form that id_from_values expects. */
    const struct column *const *columns;
    size_t column_count;
    void (*on_columns)(const struct span *values, void *argument);
    void *argument;
    bool is_found;
};

/*
 * Reads the row, and sets `look->is_found`. The other outputs are written only if the row exists.
 * `look->row` and `look->served` are left empty if the row cannot be encoded.
 */
MUST_CHECK bool modify_look(struct db *db, struct look *look);

/*
 * After DB_BAD_VALUE or DB_CONFLICT, writes a message for the client into `error`. The message
 * names the field if MySQL named its column.
 */
void modify_explain(const struct db *db, const struct table *table, struct error *error);
