/* Changing one row of an entity's table. The caller has begun a transaction. */
#pragma once

#include "db/db.h"
#include "entity/body.h"

/* Each changes the row, and says in `found` whether there was one. */
MUST_CHECK bool modify_update(struct db *db, const struct table *table, const struct body *body,
                              bool *found);
MUST_CHECK bool modify_delete(struct db *db, const struct table *table, int64_t id, bool *found);

MUST_CHECK bool modify_insert(struct db *db, const struct table *table, const struct body *body,
                              int64_t *id);

/* Words a DB_BAD_VALUE or DB_CONFLICT for the client, naming the field where MySQL names it. */
void modify_explain(const struct db *db, const struct table *table, struct error *error);
