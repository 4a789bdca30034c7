/* The part of `check` that finds relations which can lead to no row. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/* Prints its findings for an [entity]'s relations. False if any is a failure. */
bool check_relations(struct db *db, const struct entities *entities, const struct entity *entity);
