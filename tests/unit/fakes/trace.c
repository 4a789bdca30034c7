#include "fakes.h"

#include <stdio.h>

/* A longer trace is cut off. */
static char trace[256];

void trace_add(const char *word)
{
    size_t length = strlen(trace);
    if (length + 1 < sizeof trace)
        snprintf(trace + length, sizeof trace - length, "%s%s", length ? " " : "", word);
}

const char *trace_take(void)
{
    static char taken[sizeof trace];
    memcpy(taken, trace, sizeof trace);
    trace[0] = '\0';
    return taken;
}
