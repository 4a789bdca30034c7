/*
 * The thread pool that does blocking work for a worker's event loop. Each thread has its own MySQL
 * and Redis connections. Call these functions on the loop.
 */
#pragma once

#include "cache/backends.h"

#include <sys/queue.h>

/*
 * The most jobs that may wait in one lane for one table, and the most that may wait for one row.
 * LANE_LOAD has no such limit, because misses.c limits the loads.
 */
#define LOADERS_QUEUE_SIZE 256

struct loaders;

/*
 * Priority classes of jobs: an earlier lane goes first. These limits keep slow jobs from occupying
 * every thread. With T working threads, and no limit below 1:
 *
 *   - Jobs outside LANE_LOAD use at most T - 1 threads, which leaves one for loads of rows.
 *   - One table uses at most N threads. N = T - 1 if there are several [entity] sections, else T.
 *   - One table's jobs outside LANE_LOAD use at most N - 1, which leaves the other tables a
 *     second thread for their writes and lists.
 *   - LANE_PAGE and LANE_SEARCH each use at most N / 2.
 */
enum lane {
    LANE_LOAD,
    LANE_WRITE,
    LANE_LIST, /* loads of lists and queries, which may have to sort */
    LANE_PAGE, /* loads of a list's later pages */
    LANE_SEARCH,
    LANE_COUNT
};

/* The caller embeds this in the job's data, and leaves both alone from submission until `done`. */
struct job {
    enum lane lane;
    void (*run)(struct job *job, struct backends *backends); /* on a loader thread */
    void (*done)(struct job *job); /* on the loop, exactly once, whether or not the job ran */
    int64_t deadline;              /* to start by (clock_steady); 0 means mysql.timeout from now */
    const struct entity *entity;   /* or NULL */
    /*
     * A hash of the id that the job writes, or 0. Jobs for one row run one at a time, so that a
     * locked row occupies only one thread.
     */
    uint64_t row;
    bool has_run; /* false if it was dropped */
    TAILQ_ENTRY(job) queue;
};

/* Starts config_loader_threads threads, or aborts. The arguments must outlive the pool. */
struct loaders *loaders_start(const struct config *config, struct node *node, struct health *health,
                              struct event_base *loop);

/* Joins the threads, and frees `loaders`. No job may be outstanding. */
void loaders_stop(struct loaders *loaders);

/*
 * Queues the job, without blocking on I/O. `job->done` is called exactly once. If the job's queue
 * is full, that happens before this returns. `job->has_run`, which must start as false, stays false
 * if the queue was full or the deadline passed first. A `deadline` of 0 is overwritten, so reset
 * `deadline` and `has_run` before submitting a job again.
 */
void loaders_submit(struct loaders *loaders, struct job *job);

/*
 * Drops the waiting jobs whose deadline has passed; their `done` is called on a later turn of the
 * loop. Also updates the queue's gauge. Call it periodically.
 */
void loaders_tick(struct loaders *loaders, int64_t now);
