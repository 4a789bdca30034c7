#include "http/metrics.h"

#include "base/clock.h"
#include "base/json.h"
#include "shm/counters.h"

#include <stdio.h>

struct writer {
    struct buf *out;
    enum metrics_format format;
};

static void add_series(struct writer *writer, const char *metric, const char *suffix,
                       const char *labels, double value)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s%s%s%s", metric, suffix, *labels ? "{" : "", labels,
             *labels ? "}" : "");
    if (writer->format == METRICS_PROMETHEUS) {
        buf_printf(writer->out, "shopcache_%s %.15g\n", name, value);
        return;
    }
    struct buf quoted = {0};
    json_quote(&quoted, span_of(name));
    json_add(writer->out, buf_span(&quoted), SPAN(""));
    buf_printf(writer->out, "%.15g", value);
    buf_free(&quoted);
}

static void add_heading(struct writer *writer, const char *type, const char *metric,
                        const char *help)
{
    if (*help && writer->format == METRICS_PROMETHEUS)
        buf_printf(writer->out, "# HELP shopcache_%s %s\n# TYPE shopcache_%s %s\n", metric, help,
                   metric, type);
}

static void add_value(struct writer *writer, const char *type, const char *metric,
                      const char *labels, const char *help, double value)
{
    add_heading(writer, type, metric, help);
    add_series(writer, metric, "", labels, value);
}

static void add_histogram(struct writer *writer, enum counter first, const char *metric,
                          const char *help)
{
    uint64_t count = 0;
    add_heading(writer, "histogram", metric, help);
    for (unsigned i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char label[32] = "le=\"+Inf\"";
        if (i < HISTOGRAM_BOUNDS)
            snprintf(label, sizeof label, "le=\"%g\"", (double)histogram_bounds[i] / 1e6);
        count += counter_total(first + i);
        add_series(writer, metric, "_bucket", label, (double)count);
    }
    add_series(writer, metric, "_sum", "",
               (double)counter_total(first + HISTOGRAM_BOUNDS + 1) / 1e6);
    add_series(writer, metric, "_count", "", (double)count);
}

void metrics_write(struct buf *out, enum metrics_format format, const struct health *health)
{
    struct writer writer = {out, format};
#define COUNTER(identifier, metric, labels, help)                                                  \
    add_value(&writer, "counter", metric, labels, help, (double)counter_total(COUNT_##identifier));
#define GAUGE(identifier, metric, labels, help)                                                    \
    add_value(&writer, "gauge", metric, labels, help, (double)counter_total(COUNT_##identifier));
#define HISTOGRAM(identifier, metric, labels, help)                                                \
    add_histogram(&writer, COUNT_##identifier, metric, help);
#include "shm/counters.def"

    add_value(&writer, "gauge", "breaker_open", "store=\"redis\"", "1 while a backend is away",
              health_has(health, FAULT_REDIS));
    add_value(&writer, "gauge", "breaker_open", "store=\"mysql\"", "",
              health_has(health, FAULT_MYSQL));
    int64_t drained_at = health->drained_at;
    add_value(&writer, "gauge", "feed_lag_seconds", "",
              "Every change older than this has been revoked",
              (double)(clock_steady() - drained_at) / SECOND);
}
