/*
 * The node's metrics, in shared memory that outlives any worker. Any thread may update or read
 * them, and nothing here locks.
 */
#pragma once

#include "base/base.h"

#define HISTOGRAM_BOUNDS 16

/*
 * A histogram takes HISTOGRAM_BOUNDS + 2 counters: one for each bound, one for values above the
 * last bound, and one for the sum of all values.
 */
enum counter {
#define COUNTER(identifier, metric, labels, help) COUNT_##identifier,
#define GAUGE COUNTER
#define HISTOGRAM(identifier, metric, labels, help)                                                \
    COUNT_##identifier, SUM_##identifier = COUNT_##identifier + HISTOGRAM_BOUNDS + 1,
#include "shm/counters.def"
#undef COUNTER
#undef GAUGE
#undef HISTOGRAM
    COUNTER_COUNT
};

/* The upper bound of each bucket, in microseconds. */
extern const int64_t histogram_bounds[HISTOGRAM_BOUNDS];

/*
 * Switches to new counters in shared memory, all zero. The master calls this once, before it forks.
 * A command never calls it, so a command's counters stay private.
 */
void counters_share(void);

/* Gives the calling child process its own stripe of counters, on cache lines of its own. */
void counters_use_stripe(size_t child);

/* Zeroes the gauges of a child that has exited. Its counters and histograms keep their values. */
void counters_clear_gauges(size_t child);

void counter_add(enum counter counter, uint64_t amount);

/* Sets this process's share of a gauge. The gauge's total is the sum of all processes' shares. */
void counter_set(enum counter gauge, uint64_t value);

/* Records in the histogram the time since `began`, which is a value of clock_micros(). */
void counter_time(enum counter histogram, int64_t began);

/* Returns the sum over all processes of the node. A histogram's buckets are not cumulative. */
uint64_t counter_total(enum counter counter);
