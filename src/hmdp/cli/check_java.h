/* The findings of `check` for entities that share their entries with Java. All are warnings. */
#pragma once

#include "entity/entity.h"

/* Warns if `names` does not suit the logical layout, or if `time_zone` has no use. */
void check_java_settings(const struct entity_config *entity);

/* With the logical layout, warns if the table has more columns than the `published` count. */
void check_java_table(const struct table *table, size_t published);
