/* The finding of `check` about the triggers that the app's built-in lists need. */
#pragma once

#include "config/config.h"

/* Warns that an entity's built-in lists are not cached, because its triggers lack their column. */
void java_triggers_warn(const struct entity_config *entity);
