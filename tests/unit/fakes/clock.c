/*
 * Stops the machine's clocks, so that only tests/clock/offset.h moves time and a test can stand on
 * either side of a millisecond.
 */
#include "../../clock/offset.h"

#include <time.h>

#define STOPPED_AT 1700000000 /* seconds */

/*
 * base/clock.c adds the offsets itself. libevent reads the coarse clock, and gets the offset here,
 * so its timers fire when a test has moved time far enough.
 */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int64_t micros = clock == CLOCK_MONOTONIC_COARSE ? clock_offsets->steady : 0;
    time_t start = clock == CLOCK_REALTIME ? STOPPED_AT : STOPPED_AT / 1000;
    *now = (struct timespec){start + micros / 1000000, micros % 1000000 * 1000};
    return 0;
}
