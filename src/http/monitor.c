#include "http/monitor.h"

#include "base/counters.h"
#include "http/reply.h"

void monitor_health(struct request *request)
{
    reply_success(request, SPAN(""), SPAN(""));
}

void monitor_readiness(struct request *request)
{
    const struct health *health = request->cache->health;
    const struct entities *entities = request->cache->entities;
    bool has_mysql = !health_has(health, FAULT_MYSQL);
    bool trusts_redis = health_trust(health);
    const char *redis = trusts_redis                      ? "up"
                        : health_has(health, FAULT_REDIS) ? "away"
                                                          : "recovering";
    if (!has_mysql && !trusts_redis) {
        reply_refusal(request, STATUS_UNAVAILABLE, "MySQL is away, and Redis is %s", redis);
        return;
    }
    for (size_t i = 0; i < entities->count; i++) {
        if (!entities->items[i].table) {
            reply_refusal(request, STATUS_UNAVAILABLE,
                          "the table of %s cannot be read; run \"shopcache check\"",
                          entities->items[i].config->name);
            return;
        }
    }
    struct buf parts = {0};
    buf_printf(&parts, "{\"redis\":\"%s\",\"mysql\":\"%s\",\"feed\":\"%s\"}", redis,
               has_mysql ? "up" : "away", health->lacks_feed ? "off" : "on");
    reply_success(request, SPAN(""), buf_span(&parts));
    buf_free(&parts);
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
