/* The part of `check` that finds relations which can never match a row. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Compares the column types of each relation of an [entity] with its target's id. Where the types
 * cannot decide, it blocks on MySQL to sample up to 1,000 rows. Prints only the problems, and
 * returns false if any is a failure. A relation is skipped if entities_check refuses it, or if
 * either end has not been described.
 */
bool check_relations(struct db *db, const struct entities *entities, const struct entity *entity);
