/* Changing one row of an entity's table. The caller has begun a transaction. */
#pragma once

#include "db/db.h"
#include "entity/body.h"

enum modify_kind {
    MODIFY_UPDATE,
    MODIFY_PATCH,
    MODIFY_INSERT,
    MODIFY_DELETE
};

/* Changes the row of `id`, or inserts one. `zone` is from fit_check. `found` says if there was a
 * row. */
MUST_CHECK bool modify_row(struct db *db, const struct table *table, enum modify_kind kind,
                           const char *id, const struct body *body, const char *zone, bool *found,
                           uint64_t *insert_id);

/* A look at the row that is written, whether or not it passes `where`. */
struct look {
    const struct table *table;
    const char *id;
    bool is_before;  /* the change. It then locks the row, and finds it only by its exact id. */
    struct buf *row; /* receives it from row_encode_as_stored, unless this is NULL */
    uint64_t *tag;   /* the same for the hash in its ETag; this needs `row` */
    /* Tables that describe the same one, and the id under which each has the row, or nothing. */
    const struct table *const *views;
    struct buf *ids;
    size_t view_count;
    bool is_found;
};

MUST_CHECK bool modify_look(struct db *db, struct look *look);

/* Words a DB_BAD_VALUE or DB_CONFLICT for the client, naming the field where MySQL names it. */
void modify_explain(const struct db *db, const struct table *table, struct error *error);
