/* The part of `check` that is about lists, lookups, relations and pins. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Describes each list and lookup, prints the findings, and returns false if any is a failure. It
 * blocks on MySQL. Call it after describing the entities: the lists of an entity that has not been
 * described are skipped.
 */
bool check_lists(struct db *db, struct entities *entities);
