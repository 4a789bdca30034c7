/* The threads that wait for MySQL on behalf of a worker's event loop, one connection each. */
#pragma once

#include "cache/backends.h"

#include <sys/queue.h>

/* How many jobs of one lane may wait for a thread. */
#define LOADERS_QUEUE_SIZE 256

struct loaders;

/* An earlier lane goes first. Given two threads, loads always have one, and lists at most half. */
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
    void (*done)(struct job *job);                           /* on the loop */
    bool has_run; /* false if it waited for longer than mysql.timeout, and was dropped */
    int64_t deadline;
    TAILQ_ENTRY(job) queue;
};

struct loaders *loaders_start(const struct config *config, struct node *node,
                              struct event_base *loop);

/* Ends the threads, and frees `loaders`. No job may be outstanding. */
void loaders_stop(struct loaders *loaders);

/* Queues the job. False if its lane is full, and `done` is then not called. */
MUST_CHECK bool loaders_submit(struct loaders *loaders, struct job *job);

/* How many jobs are waiting, in all lanes. */
size_t loaders_depth(struct loaders *loaders);
