/* Ties relations to the sections that they lead to. */
#pragma once

#include "config/config.h"

/*
 * Sets the target of each relation of an [entity] or a [query], and the place of each term. Fails
 * if the target does not exist, or takes other values than the relation passes.
 */
MUST_CHECK bool relations_link(const struct config *config, const struct entity_config *entity,
                               struct error *error);

/* Returns the entity's relation that has this field, or NULL. */
const struct call *relations_find(const struct entity_config *entity, struct span field);

/* Checks that each path of the section's own `include` is made of relations, and sets
 * `includes_by_default`. */
MUST_CHECK bool relations_link_include(const struct config *config, struct entity_config *entity,
                                       struct error *error);
