/* The part of `check` that is about lists, lookups, relations and pins. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/* Reports its findings. False if any is a failure. Call it once the entities have been described.
 */
bool check_lists(struct db *db, struct entities *entities);
