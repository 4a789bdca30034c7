/* The node's counters and gauges, written out. */
#pragma once

#include "base/buf.h"
#include "cache/health.h"

enum metrics_format {
    METRICS_PROMETHEUS,
    METRICS_JSON, /* one object, with a member for each series */
};

void metrics_write(struct buf *out, enum metrics_format format, const struct health *health);
