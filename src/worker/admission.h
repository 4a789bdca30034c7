/*
 * Decides which waiting job gets a loader thread. Call these functions on the event loop.
 *
 * A worker shares three things among its clients by one rule: a claimant may take more only while
 * it holds less than is still free. One heavy claimant so gets half, the next one half of the rest,
 * and the last of it is left to those that hold nothing.
 *
 *   What is shared                   Claimants                Where
 *   The loader threads               The queues below         This file
 *   An entity's reads in flight      Requests                 query_room in worker/query.h
 *   Memory for large responses       Requests                 worker/turns.h
 *
 * Each entity, list, lookup and query has a queue for its loads, and one for its other jobs. A
 * statement cannot be taken off its thread, so enough slow queues would still occupy every thread.
 * So the last two free threads are guarded, and put a job back in its queue instead of waiting:
 *
 *   - The last but one first asks whether the job's tables are locked.
 *   - The last is the express thread, which gives up a slow statement. It takes only loads, since a
 *     write cannot always be stopped, or be made again.
 */
#pragma once

#include "worker/loaders.h"

/* The most loads, and the most other jobs, that may wait in one queue. */
#define ADMISSION_MAX_LOADS 1024
#define ADMISSION_MAX_OTHERS 256

struct admission;

/* Starts the loader threads, or aborts. The arguments must outlive the result. */
struct admission *admission_new(const struct config *config, struct node *node,
                                struct health *health, struct event_base *loop);

/* Stops the threads. No job may be outstanding. */
void admission_free(struct admission *admission);

/*
 * Queues the job, and does no I/O. `job->done` is called exactly once: before this returns if the
 * queue is full, and otherwise on a later turn of the loop. A job that has not got through to MySQL
 * within mysql.timeout is dropped.
 */
void admission_submit(struct admission *admission, struct job *job);

/* Drops the jobs that are past their deadline, and updates the gauges. Call it periodically. */
void admission_tick(struct admission *admission);
