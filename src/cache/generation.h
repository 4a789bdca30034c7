/* The one number that says whether a node's copy of an entry has been invalidated. */
#pragma once

#include "entity/entity.h"
#include "entity/version.h"
#include "shm/node.h"

/*
 * Returns the generation that a local copy of the id would be stamped with now. The value changes
 * when the id, one of its versions or its whole entity is invalidated, or the table's output hash
 * changes. Ids share counters, so it may also change for no reason. Compare it only for equality.
 *
 * `versions` is NULL for an id that has none. While they are not known, the value changes with any
 * invalidation on the node. Any thread may call this.
 */
uint64_t generation_of(const struct node *node, const struct health *health,
                       const struct entity *entity, const char *id,
                       const struct versions *versions);
