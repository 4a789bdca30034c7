/* Finds an entity's subject: its table, and each from which foreign keys can cascade into that. */
#pragma once

#include "binlog/subject.h"
#include "db/db.h"
#include "entity/entity.h"

/*
 * Fails with DB_DENIED if the user may not see the whole of one of those tables, and then appends
 * its quoted name to `hidden`. The caller frees the subject, which is empty after a failure.
 */
MUST_CHECK bool cascades_find(struct db *db, const struct entity *entity, struct subject *subject,
                              struct buf *hidden);
