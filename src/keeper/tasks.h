/* The keeper's periodic work, which tasks.c lists in one table. It blocks. */
#pragma once

#include "cache/backends.h"

struct tasks;

/* The tasks of the thread with this role. Call these three on that thread. */
struct tasks *tasks_new(enum role role, const struct config *config, struct entities *entities,
                        struct node *node, struct health *health);
void tasks_free(struct tasks *tasks);

/* Makes one pass through the table. Returns how long to pause before the next. */
int64_t tasks_run(struct tasks *tasks);

/* Pauses between passes. The binlog's events can end that early. */
void tasks_pause(struct tasks *tasks, int64_t pause);
