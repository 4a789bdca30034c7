/* Finds out, without waiting, whether a statement would have to wait for a table's lock. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Is a table that the entity reads locked, against reads or, with `for_write`, against writes? Any
 * other failure gives false, and so does a table that has not been described: the statement that
 * follows will report it. Do not call it inside a transaction.
 */
bool locks_are_in_the_way(struct db *db, const struct entity *entity, bool for_write);
