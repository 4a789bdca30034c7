/* What a list, a lookup or an input takes from its entity, and every section's name in Redis. */
#pragma once

#include "config/config.h"

/* The `route` of a list or lookup whose section does not set it. */
#define LISTS_INHERITED (-1)

/*
 * Copies every setting of `source` to `list`, except those that a list's own section sets, and
 * computes the list's `stored_name`. A list is never writable, and always has the split layout. The
 * copy is shallow: `source` still owns the memory of the inherited settings.
 */
void lists_inherit(struct entity_config *list, const struct entity_config *source);

/* Sets `stored_name`. The section's `source` and a query's `inputs` have to be set. */
void lists_name_keys(struct entity_config *entity);
