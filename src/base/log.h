/* One line for each event, on standard error. Control characters in it are escaped. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/*
 * Starts each later line with the time and `role`. Until then lines start with "shopcache:". `role`
 * is not copied.
 */
void log_set_role(const char *role);

/* Writes one line, from any thread. The message is cut off after 1,023 bytes. */
void log_line(const char *level, const char *format, ...) PRINTF_LIKE(2, 3);
#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)

/* Logs a warning that every request could cause. Each call site logs once a minute at most. */
#define log_seldom(...)                                                                            \
    do {                                                                                           \
        static _Atomic int64_t quiet_until;                                                        \
        if (log_is_due(&quiet_until))                                                              \
            log_warning(__VA_ARGS__);                                                              \
    } while (0)

/* For log_seldom: returns true to at most one caller a minute for each `quiet_until`. */
bool log_is_due(_Atomic int64_t *quiet_until);
