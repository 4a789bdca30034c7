/* Counts for the whole node, in memory that outlives any worker. */
#pragma once

#include "base/base.h"

#define HISTOGRAM_BOUNDS 16

/* A histogram takes a place for each bound, one for what is above them all, and one for its sum. */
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

/* Moves the counts to shared memory. The master calls it once; a command's stay private. */
void counters_share(void);

/* Gives the calling child cache lines of its own to count in. */
void counters_use_stripe(size_t child);

/* Zeroes the gauges of a child that has gone. */
void counters_clear_gauges(size_t child);

void counter_add(enum counter counter, uint64_t amount);
void counter_set(enum counter gauge, uint64_t value);

/* Adds the time since `began`, which is from clock_micros(). */
void counter_time(enum counter histogram, int64_t began);

uint64_t counter_total(enum counter counter);
