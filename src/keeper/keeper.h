/* The keeper, one for each node. Its loop listens for notices while a thread runs the tasks. */
#pragma once

#include "config/config.h"
#include "shm/node.h"

/* Runs until TERM or QUIT. `heartbeat` changes often, and is above 0 once a pass has ended. */
void keeper_run(const struct config *config, struct node *node, _Atomic int64_t *heartbeat);
