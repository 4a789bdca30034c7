#include "base/counters.h"

#include <stdatomic.h>

#define STRIPES 16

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

void counter_add(enum counter counter, uint64_t amount)
{
    atomic_fetch_add_explicit(&own->counts[counter], amount, memory_order_relaxed);
}

uint64_t counter_total(enum counter counter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < STRIPES; i++)
        total += stripes[i].counts[counter];
    return total;
}
