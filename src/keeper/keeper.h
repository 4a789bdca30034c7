/* The keeper, one for each crew. Its loop listens for notices while threads run the tasks. */
#pragma once

#include "config/config.h"
#include "shm/node.h"

/* Runs until TERM or QUIT. `heartbeat` changes often, and is above 0 once each thread has caught
 * up. */
void keeper_run(const struct config *config, struct node *node, struct health *health,
                _Atomic int64_t *heartbeat);
