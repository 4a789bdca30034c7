/* Changing one row of an entity's table. The caller has begun a transaction. */
#pragma once

#include "db/db.h"
#include "entity/body.h"

enum modify_kind {
    MODIFY_UPDATE,
    MODIFY_INSERT,
    MODIFY_DELETE
};

/* Changes row `body->id`, which an insert without one sets. `found` says if there was a row. */
MUST_CHECK bool modify_row(struct db *db, const struct table *table, enum modify_kind kind,
                           struct body *body, bool *found);

/* Words a DB_BAD_VALUE or DB_CONFLICT for the client, naming the field where MySQL names it. */
void modify_explain(const struct db *db, const struct table *table, struct error *error);
