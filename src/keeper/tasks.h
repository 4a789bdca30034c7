/*
 * The keeper's periodic work, which tasks.c lists in one table. Each keeper thread has its own
 * struct tasks, and makes all four calls below itself.
 */
#pragma once

#include "cache/backends.h"

struct tasks;

/* Sets up the tasks for `role`, with their own connections. The arguments must outlive them. */
struct tasks *tasks_new(enum role role, const struct config *config, struct entities *entities,
                        struct node *node, struct health *health);
void tasks_free(struct tasks *tasks);

/*
 * Makes one pass: runs each task of this thread that is due and whose conditions hold. It blocks on
 * Redis and MySQL. Failures are not returned; a task that fails runs again when it is next due.
 * Returns the pause before the next pass in ms, which is 0 if there is more work now.
 */
int64_t tasks_run(struct tasks *tasks);

/* Sleeps for `pause` ms. On the feed thread, binlog events can end the sleep early. */
void tasks_pause(struct tasks *tasks, int64_t pause);
