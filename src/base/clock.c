#include "base/clock.h"

#ifndef CLOCK_IS_MOVABLE
#define clock_offset(clock) 0
#endif

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000 + clock_offset(clock);
}

int64_t clock_steady(void)
{
    return clock_micros() / 1000;
}

int64_t clock_micros(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME) / 1000;
}

void clock_sleep(int64_t duration)
{
    nanosleep(&(struct timespec){duration / SECOND, duration % SECOND * 1000000}, NULL);
}
