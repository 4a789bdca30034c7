/* A worker's one detached rebuild thread, and the bounded queue that feeds it. */
#pragma once

#include "entity/entity.h"
#include "shm/node.h"

#define REBUILD_QUEUE_SIZE 1024

struct rebuilder;

struct rebuilder *rebuilder_start(const struct config *config, struct node *node,
                                  struct health *health);

/* Drops what is queued, waits until the thread is idle for good, and frees the rebuilder. */
void rebuilder_stop(struct rebuilder *rebuilder);

enum rebuild_reason {
    REBUILD_EXPIRED, /* ignored while the id is queued, running, or resting after a failure */
    REBUILD_WRITTEN, /* a rebuild that is running has read the old row, so another follows it */
};

/* Queues a rebuild, without blocking on I/O. If the queue is full, it is dropped and counted. */
void rebuilder_request(struct rebuilder *rebuilder, struct entity *entity, const char *id,
                       enum rebuild_reason reason);

/* Sets the gauge. Call it often. */
void rebuilder_tick(struct rebuilder *rebuilder);
