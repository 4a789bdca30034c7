/* The keeper's round: closing breakers, catching up with changes, then the chores. It blocks. */
#pragma once

#include "cache/node.h"

struct upkeep;

/* Call all three on one thread. */
struct upkeep *upkeep_new(const struct config *config, struct entities *entities,
                          struct node *node);
void upkeep_free(struct upkeep *upkeep);

/* One round. Returns how long to pause before the next. */
int64_t upkeep_pass(struct upkeep *upkeep);
