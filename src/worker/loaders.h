/* The threads that wait for MySQL on behalf of a worker's event loop, one connection each. */
#pragma once

#include "cache/backends.h"

#include <sys/queue.h>

/* How many jobs of one table may wait in one lane, and how many for one row.
 * misses.c limits the loads. */
#define LOADERS_QUEUE_SIZE 256

struct loaders;

/*
 * An earlier lane goes first. Given two threads, loads of rows always have one. One table of
 * several leaves the others a thread, and a second for their writes and lists. Each of the last two
 * lanes gets half of the threads that a table may have.
 */
enum lane {
    LANE_LOAD,
    LANE_WRITE,
    LANE_LIST, /* loads of lists, which may have to sort */
    LANE_PAGE, /* past a list's limit */
    LANE_SEARCH,
    LANE_COUNT
};

/* The caller embeds this in the job's data, and does not touch that between submit and `done`. */
struct job {
    enum lane lane;
    void (*run)(struct job *job, struct backends *backends); /* on a loader thread */
    void (*done)(struct job *job); /* on the loop, once, whether it ran or not */
    int64_t deadline; /* for finding a thread; 0 stands for mysql.timeout from the submission */
    const struct entity *entity; /* or NULL */
    uint64_t
        row; /* a hash of the id that it writes, or 0. Such jobs run in turn: it may be locked. */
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
