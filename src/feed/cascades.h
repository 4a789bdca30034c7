/*
 * Finds an entity's subject: its own table, and every table from which foreign keys can cascade
 * into that table, directly or through others.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "feed/subject.h"

/*
 * Fills the subject of a described source, blocking on MySQL. Returns false, with an empty subject,
 * if MySQL fails or if this user may not see the whole of some table. In the second case `hidden`
 * gets that table's quoted name, with its database. The caller frees `subject` and `hidden`.
 */
MUST_CHECK bool cascades_find(struct db *db, const struct entity *entity, struct subject *subject,
                              struct buf *hidden);
