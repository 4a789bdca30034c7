/* Counts for the whole node, in memory that outlives any worker. */
#pragma once

#include "base/base.h"

enum counter {
#define COUNTER(identifier, metric, labels, help) COUNT_##identifier,
#include "base/counters.def"
#undef COUNTER
    COUNTER_COUNT
};

/* Called once by the master. Without it, counts are private to the process. */
void counters_share(void);

/* Called by each child, so that children on different cores count in different cache lines. */
void counters_use_stripe(size_t child);

void counter_add(enum counter counter, uint64_t amount);
uint64_t counter_total(enum counter counter);
