/* The keeper's periodic work, which tasks.c lists in one table. It blocks. */
#pragma once

#include "entity/entity.h"
#include "shm/node.h"

struct tasks;

/* Call all three on one thread. */
struct tasks *tasks_new(const struct config *config, struct entities *entities, struct node *node);
void tasks_free(struct tasks *tasks);

/* Makes one pass through the table. Returns how long to pause before the next. */
int64_t tasks_run(struct tasks *tasks);
