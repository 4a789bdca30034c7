/* Asks MySQL for the columns of a query's result. */
#pragma once

#include "db/db.h"
#include "entity/table.h"

/* Appends the columns to a description that has its HEAD, and closes it. It blocks. */
MUST_CHECK bool shape_describe(struct db *db, const struct entity_config *query,
                               const struct table *const *inputs, struct buf *description);
