/* The threads that wait for MySQL on behalf of a worker's event loop, one connection each. */
#pragma once

#include "cache/backends.h"

#include <sys/queue.h>

/* How many writes, or lists, of one entity may wait for a thread, and how many for one row.
 * misses.c limits the loads. */
#define LOADERS_QUEUE_SIZE 256

struct loaders;

/*
 * An earlier lane goes first. Given two threads, loads always have one, and lists at most half.
 * One entity of several leaves the others a thread, and a second for their writes.
 */
enum lane {
    LANE_LOAD,
    LANE_WRITE,
    LANE_LIST,
    LANE_COUNT
};

/* The caller embeds this in the job's data, and does not touch that between submit and `done`. */
struct job {
    enum lane lane;
    void (*run)(struct job *job, struct backends *backends); /* on a loader thread */
    void (*done)(struct job *job); /* on the loop, once, whether it ran or not */
    int64_t deadline; /* for finding a thread; 0 stands for mysql.timeout from the submission */
    const struct entity *entity; /* or NULL */
    bool writes_row; /* then it waits while another runs for the same `id`, which may be locked */
    int64_t id;
    bool has_run; /* false if it was dropped */
    TAILQ_ENTRY(job) queue;
};

struct loaders *loaders_start(const struct config *config, struct node *node, struct health *health,
                              struct event_base *loop);

/* Ends the threads, and frees `loaders`. No job may be outstanding. */
void loaders_stop(struct loaders *loaders);

/* Queues the job. If its lane is full, the job is dropped at once. */
void loaders_submit(struct loaders *loaders, struct job *job);

/* Drops the waiting jobs whose deadline has passed, and sets the gauge. Call it often. */
void loaders_tick(struct loaders *loaders, int64_t now);
