#include "http/monitor.h"

#include "base/counters.h"
#include "http/reply.h"

void monitor_health(struct request *request)
{
    reply_success(request, SPAN(""), SPAN(""));
}

static void add_counter(struct buf *text, enum counter counter, const char *metric,
                        const char *labels, const char *help)
{
    if (*help)
        buf_printf(text, "# HELP shopcache_%s %s\n# TYPE shopcache_%s counter\n", metric, help,
                   metric);
    buf_printf(text, "shopcache_%s%s%s%s %" PRIu64 "\n", metric, *labels ? "{" : "", labels,
               *labels ? "}" : "", counter_total(counter));
}

void monitor_metrics(struct request *request)
{
    struct buf text = {0};
#define COUNTER(identifier, metric, labels, help)                                                  \
    add_counter(&text, COUNT_##identifier, metric, labels, help);
#include "base/counters.def"
#undef COUNTER
    reply(request, STATUS_OK, SPAN(""), SPAN("text/plain; version=0.0.4; charset=utf-8"),
          buf_span(&text));
    buf_free(&text);
}
