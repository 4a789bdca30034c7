/* Replaces objects that the tested code links to, but that no test needs. */
#include "fakes.h"

#include "base/log.h"
#include "cache/layout.h"

/* base/log.c, whose warnings would stand among the tests' results. */
void log_line(UNUSED const char *level, UNUSED const char *format, ...)
{
}

bool log_is_due(UNUSED _Atomic int64_t *quiet_until)
{
    return false;
}

/* worker/write.c and cache/layout.c, which would bring in much more of both clients. */
void write_start(UNUSED struct worker *worker, UNUSED struct write *write)
{
    abort();
}

enum layout_verdict layout_check_proxy(UNUSED struct redis *redis,
                                       UNUSED const struct entity_config *entity,
                                       UNUSED struct error *error)
{
    abort();
}
