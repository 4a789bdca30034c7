#include "http/monitor.h"

#include "base/json.h"
#include "http/metrics.h"
#include "http/reply.h"

static const char *redis_state(const struct health *health)
{
    if (health_trust(health))
        return "up";
    return health_has(health, FAULT_REDIS) ? "away" : "recovering";
}

static void add_health(struct buf *out, struct span name, const struct health *health)
{
    json_open(out, name, "{");
    json_add_string(out, JSON_NAME("redis"), span_of(redis_state(health)));
    json_add_string(out, JSON_NAME("mysql"),
                    span_of(health_has(health, FAULT_MYSQL) ? "away" : "up"));
    json_add_string(out, JSON_NAME("feed"), span_of(health->lacks_feed ? "off" : "on"));
    json_close(out, "}");
}

void monitor_health(struct request *request)
{
    reply_success(request, REPLY_PRIVATE, SPAN(""));
}

void monitor_readiness(struct request *request)
{
    const struct health *health = &request->worker->node->health;
    const struct entities *entities = request->worker->entities;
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
    add_health(&parts, JSON_UNNAMED, health);
    reply_success(request, REPLY_PRIVATE, buf_span(&parts));
    buf_free(&parts);
}

void monitor_metrics(struct request *request)
{
    struct buf text = {0};
    metrics_write(&text, METRICS_PROMETHEUS, &request->worker->node->health);
    reply(request, STATUS_OK, REPLY_PRIVATE, SPAN("text/plain; version=0.0.4; charset=utf-8"),
          buf_span(&text));
    buf_free(&text);
}

void monitor_status(struct request *request)
{
    const struct entities *entities = request->worker->entities;
    const struct health *health = &request->worker->node->health;
    struct buf data = {0};
    json_open(&data, JSON_UNNAMED, "{");
    json_open(&data, JSON_NAME("entities"), "[");
    for (size_t i = 0; i < entities->count; i++)
        json_add_string(&data, JSON_UNNAMED, span_of(entities->items[i].config->name));
    json_close(&data, "]");
    add_health(&data, JSON_NAME("health"), health);
    json_open(&data, JSON_NAME("metrics"), "{");
    metrics_write(&data, METRICS_JSON, health);
    json_close(&data, "}");
    json_close(&data, "}");
    reply_success(request, REPLY_PRIVATE, buf_span(&data));
    buf_free(&data);
}
