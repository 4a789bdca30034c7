/* The keeper: the process that does a worker generation's background work, on three threads. */
#pragma once

#include "config/config.h"
#include "shm/node.h"

/*
 * Starts the survey, feed and maintenance threads (see tasks.c), and returns when TERM or QUIT has
 * arrived and they have ended. The arguments are borrowed. The process must have called
 * signals_block and db_library_start.
 *
 * `*heartbeat` keeps changing unless a thread hangs. It is above 0 once every thread has caught up.
 */
void keeper_run(const struct config *config, struct node *node, struct health *health,
                _Atomic int64_t *heartbeat);
