/* All times and durations are milliseconds. */
#pragma once

#include "base/base.h"

#include <sys/time.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Never steps, and is the same in every process of this machine: for ages and deadlines. */
int64_t clock_steady(void);

/* The same clock in microseconds, for timing. */
int64_t clock_micros(void);

/* Since the epoch: only for times that other machines read. */
int64_t clock_wall(void);

struct timeval clock_timeval(int64_t duration);
void clock_sleep(int64_t duration);

/* For something periodic: true if `now` has reached `*due_at`, which then moves on. */
bool clock_is_due(int64_t *due_at, int64_t period, int64_t now);
