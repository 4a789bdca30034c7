/* Ties lists, lookups and relations to their entities, once the whole file has been read. */
#pragma once

#include "config/config.h"

/* The `route` of a list or lookup whose section does not set it. */
#define LISTS_INHERITED (-1)

/*
 * Sorts `config->entities` so that the [entity] sections come first, and then sets each `source`,
 * `stored_name` and relation `target`. Fails if a section names one that does not exist, or if a
 * relation has the wrong number of columns. `*line` is then the line of the section at fault, and
 * is 0 after a success. Call it only once for each `config`.
 */
MUST_CHECK bool lists_link(struct config *config, int *line, struct error *error);

/*
 * Copies every setting of `source` to `list`, except those that a list's own section sets, and
 * computes the list's `stored_name`. A list is never writable, and always has the split layout. The
 * copy is shallow: `source` still owns the memory of the inherited settings.
 */
void lists_inherit(struct entity_config *list, const struct entity_config *source);
