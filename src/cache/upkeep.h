/* The keeper's chores, a little of each at a time. They block. */
#pragma once

#include "cache/node.h"

struct upkeep;

/* Call all three on one thread. */
struct upkeep *upkeep_new(const struct config *config, struct entities *entities,
                          struct node *node);
void upkeep_free(struct upkeep *upkeep);

/* One pass over the chores. Returns how long to pause before the next. */
int64_t upkeep_pass(struct upkeep *upkeep);
