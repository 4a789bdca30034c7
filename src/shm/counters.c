#include "shm/counters.h"

#include "base/clock.h"

#include <stdatomic.h>

/* A stripe for the keeper, and one for each worker that there can be. */
#define STRIPES 257

const int64_t histogram_bounds[] = {25,    50,    100,   250,    500,    1000,   2500,    5000,
                                    10000, 25000, 50000, 100000, 250000, 500000, 1000000, 2500000};

struct stripe {
    _Alignas(64) _Atomic uint64_t counts[COUNTER_COUNT];
};

static struct stripe private_stripes[STRIPES];
static struct stripe *stripes = private_stripes;
static struct stripe *own = private_stripes;

void counters_share(void)
{
    own = stripes = shared_new(sizeof private_stripes);
}

void counters_use_stripe(size_t child)
{
    own = &stripes[child % STRIPES];
}

void counters_clear_gauges(size_t child)
{
#define COUNTER(...)
#define HISTOGRAM(...)
#define GAUGE(identifier, ...) stripes[child % STRIPES].counts[COUNT_##identifier] = 0;
#include "shm/counters.def"
}

void counter_add(enum counter counter, uint64_t amount)
{
    atomic_fetch_add_explicit(&own->counts[counter], amount, memory_order_relaxed);
}

void counter_set(enum counter gauge, uint64_t value)
{
    own->counts[gauge] = value;
}

void counter_time(enum counter histogram, int64_t began)
{
    int64_t taken = clock_micros() - began;
    unsigned bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && taken > histogram_bounds[bucket])
        bucket++;
    counter_add(histogram + bucket, 1);
    counter_add(histogram + HISTOGRAM_BOUNDS + 1, (uint64_t)taken);
}

uint64_t counter_total(enum counter counter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < STRIPES; i++)
        total += stripes[i].counts[counter];
    return total;
}
