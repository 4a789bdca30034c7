/* Ties lists, lookups and relations to their entities, once the whole file has been read. */
#pragma once

#include "config/config.h"

/* The `route` of a list or lookup whose section does not set it. */
#define LISTS_INHERITED (-1)

/* On failure, `*line` is that of the section at fault. */
MUST_CHECK bool lists_link(struct config *config, int *line, struct error *error);

/* Gives a list every setting of its entity but those of its own section. They share the memory. */
void lists_inherit(struct entity_config *list, const struct entity_config *source);
