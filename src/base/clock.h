/* All times and durations are milliseconds. */
#pragma once

#include "base/base.h"

#include <sys/time.h>
#include <time.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The clock for ages and deadlines. It never steps, and all processes of a machine share it. */
int64_t clock_steady(void);

/* The same clock in microseconds, for timing. */
int64_t clock_micros(void);

/* The time since the epoch. It may step, so use it only for times that other machines read. */
int64_t clock_wall(void);

/* A pointer to a temporary struct timeval for `duration`, which must not be negative. */
#define CLOCK_TIMEVAL(duration) (&(struct timeval){(duration) / SECOND, (duration) % SECOND * 1000})

void clock_sleep(int64_t duration);

/*
 * The seam for tests: microseconds to add to CLOCK_MONOTONIC or CLOCK_REALTIME. Only a clock.c that
 * is compiled with CLOCK_IS_MOVABLE calls it, and only tests/clock/offset.c defines it.
 */
int64_t clock_offset(clockid_t clock);
