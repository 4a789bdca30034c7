#include "base/log.h"

#include "base/buf.h"
#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const char *process_role;

void log_set_role(const char *role)
{
    process_role = role;
}

static void add_prefix(struct buf *line, const char *level)
{
    if (!process_role) {
        buf_add(line, SPAN("shopcache: "));
        return;
    }
    int64_t now = clock_wall();
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&(time_t){now / SECOND}, &utc));
    buf_printf(line, "%s.%03dZ %s[%d] %s: ", stamp, (int)(now % SECOND), process_role, getpid(),
               level);
}

void log_line(const char *level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct buf line = {0};
    add_prefix(&line, level);
    for (const char *c = message; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7F)
            buf_printf(&line, "\\x%02x", (unsigned)*c);
        else
            buf_add(&line, (struct span){c, 1});
    }
    buf_add(&line, SPAN("\n"));
    fputs(buf_text(&line), stderr);
    buf_free(&line);
}

bool log_is_due(_Atomic int64_t *quiet_until)
{
    int64_t now = clock_steady();
    int64_t until = *quiet_until;
    return now >= until && atomic_compare_exchange_strong(quiet_until, &until, now + MINUTE);
}
