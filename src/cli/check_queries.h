/* `check`'s findings on a [query]. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Has MySQL check each of the query's statements, and prints what invalidates the query, and where
 * it reads a whole table. It blocks. Returns false if a finding is FAILED.
 */
bool check_query(struct db *db, struct entity *query);
