/* Asks MySQL what an entity's table is like. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/* Has the entity adopt its table's columns, and with it its source and that one's other lists. */
MUST_CHECK bool describe_table(struct db *db, struct entity *entity);
