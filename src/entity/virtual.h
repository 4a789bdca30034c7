/*
 * Whether a VIRTUAL column depends on its row alone. MySQL computes such a column at each read, so
 * `live AS (ends > NOW())` changes with no write, and nothing would invalidate it.
 */
#pragma once

#include "entity/table.h"

/* Sets the `dependency` of each column. */
void virtual_find_dependencies(struct table *table);
