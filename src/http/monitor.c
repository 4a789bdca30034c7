#include "http/monitor.h"

#include "http/metrics.h"
#include "http/reply.h"

static const char *redis_state(const struct health *health)
{
    if (health_trust(health))
        return "up";
    return health_has(health, FAULT_REDIS) ? "away" : "recovering";
}

static void add_health(struct buf *out, const struct health *health)
{
    buf_printf(out, "{\"redis\":\"%s\",\"mysql\":\"%s\",\"feed\":\"%s\"}", redis_state(health),
               health_has(health, FAULT_MYSQL) ? "away" : "up", health->lacks_feed ? "off" : "on");
}

void monitor_health(struct request *request)
{
    reply_success(request, REPLY_PRIVATE, SPAN(""));
}

void monitor_readiness(struct request *request)
{
    const struct health *health = request->cache->health;
    const struct entities *entities = request->cache->entities;
    if (health_has(health, FAULT_MYSQL) && !health_trust(health)) {
        reply_refusal(request, STATUS_UNAVAILABLE, "MySQL is away, and Redis is %s",
                      redis_state(health));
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
    add_health(&parts, health);
    reply_success(request, REPLY_PRIVATE, buf_span(&parts));
    buf_free(&parts);
}

void monitor_metrics(struct request *request)
{
    struct buf text = {0};
    metrics_write(&text, METRICS_PROMETHEUS, request->cache->health);
    reply(request, STATUS_OK, REPLY_PRIVATE, SPAN("text/plain; version=0.0.4; charset=utf-8"),
          buf_span(&text));
    buf_free(&text);
}

void monitor_status(struct request *request)
{
    const struct entities *entities = request->cache->entities;
    struct buf data = {0};
    for (size_t i = 0; i < entities->count; i++)
        buf_printf(&data, "%s\"%s\"", i ? "," : "{\"entities\":[", entities->items[i].config->name);
    buf_add(&data, SPAN("],\"health\":"));
    add_health(&data, request->cache->health);
    buf_add(&data, SPAN(",\"metrics\":"));
    metrics_write(&data, METRICS_JSON, request->cache->health);
    buf_add(&data, SPAN("}"));
    reply_success(request, REPLY_PRIVATE, buf_span(&data));
    buf_free(&data);
}
