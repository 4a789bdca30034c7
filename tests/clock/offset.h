/*
 * What test builds add to the clocks of base/clock.c, so that a test moves time instead of waiting.
 * A release build does not have this file.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* In microseconds. */
struct clock_offsets {
    _Atomic int64_t steady;
    _Atomic int64_t wall;
};

/*
 * A unit test adds to these. If $SHOPCACHE_TEST_CLOCK names a file, they lie in that file, so that
 * a system test moves the clocks of a node's processes and of nginx together.
 */
extern struct clock_offsets *clock_offsets;
