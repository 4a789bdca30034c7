/* What `check` says of entities that share their entries with Java. */
#pragma once

#include "entity/entity.h"

void check_java_settings(const struct entity_config *entity);

/* `published` is the number of the table's columns that are. */
void check_java_table(const struct table *table, size_t published);

/* Warns that an entity's built-in lists are not cached, because its triggers lack their column. */
void check_java_triggers(const struct entity_config *entity);
