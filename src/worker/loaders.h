/*
 * The threads that do blocking work for a worker's event loop. Each has its own MySQL and Redis
 * connections. worker/admission.h decides what they run. Call these functions on the loop.
 */
#pragma once

#include "cache/backends.h"

#include <sys/queue.h>

/* Of several threads, this one gives a statement up after mysql.timeout / LOADERS_EXPRESS_SHARE. */
#define LOADERS_EXPRESS 1
#define LOADERS_EXPRESS_SHARE 100

/*
 * The submitter embeds this in the job's data, sets the first group of fields, zeroes the rest, and
 * leaves both alone until `done`.
 */
struct job {
    enum work {
        WORK_LOAD,
        WORK_OTHER, /* a write, a description or an admin's action */
        WORK_KINDS
    } work;
    /* On a loader thread. The jobs that share this run follow `job` in its `queue` list. */
    void (*run)(struct job *job, struct backends *backends);
    void (*done)(struct job *job); /* on the loop, whether or not the job ran */
    const struct entity *entity;   /* or NULL */
    /*
     * A hash of the id that the job writes, or 0. Jobs for one row run one at a time, so that a
     * locked row occupies only one thread.
     */
    uint64_t row;
    int64_t starts_at; /* by clock_steady; until then it waits for more loads to share its run */

    /* JOB_DONE when `run` is called. A load's may put the job back in its queue with another. */
    enum job_outcome {
        JOB_NOT_RUN, /* in `done`: its queue was full, or it got no thread in time */
        JOB_DONE,
        JOB_TURNED_AWAY, /* by a lock or a time limit; in `done`: its table stayed locked */
    } outcome;

    bool avoids_locks; /* it is turned away, and not run, if one of its tables is locked */
    bool is_waiting;   /* it is in its queue, so its run has not begun */
    bool is_slow;      /* it has been turned away, so it is not for the express thread */
    int64_t deadline;
    TAILQ_ENTRY(job) queue;
};

TAILQ_HEAD(jobs, job);

struct loaders;

/* Says on the loop that a thread is free again. `is_crowded`: MySQL had no connection for it. */
typedef void loaders_callback(void *argument, size_t thread, bool is_crowded);

/* Starts config_loader_threads threads, or aborts. The arguments must outlive them. */
struct loaders *loaders_start(const struct config *config, struct node *node, struct health *health,
                              struct event_base *loop, loaders_callback *on_free, void *argument);

/* Joins the threads, which must all be free, and frees `loaders`. */
void loaders_stop(struct loaders *loaders);

/* Has a free thread call `job->run`. */
void loaders_run(struct loaders *loaders, size_t thread, struct job *job);
