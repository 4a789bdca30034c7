/* Background rebuilds of hot entries: a worker's one detached thread, and its bounded queue. */
#pragma once

#include "entity/entity.h"
#include "shm/node.h"

#define REBUILD_QUEUE_SIZE 1024

struct rebuilder;

/* Starts the thread, or aborts. The arguments must outlive the rebuilder. */
struct rebuilder *rebuilder_start(const struct config *config, struct node *node,
                                  struct health *health);

/*
 * Drops the queued rebuilds, blocks until the running batch has finished and the thread has closed
 * its connections, and frees the rebuilder. The thread then sleeps until the process exits.
 */
void rebuilder_stop(struct rebuilder *rebuilder);

/*
 * Queues a rebuild of the id's hot entry. It copies `id`, is thread-safe and does no I/O. It is
 * ignored while the id is queued, running or backing off. This is best effort: if the queue is
 * full, the request is dropped and counted, and a rebuild that fails is not retried until the next
 * request.
 */
void rebuilder_request(struct rebuilder *rebuilder, struct entity *entity, const char *id);

/* Updates the queue's gauge. Call it periodically. */
void rebuilder_tick(struct rebuilder *rebuilder);
