/* The node's counters and gauges, written out. */
#pragma once

#include "base/buf.h"
#include "entity/entity.h"
#include "shm/health.h"
#include "worker/worker.h"

enum metrics_format {
    METRICS_PROMETHEUS,
    METRICS_JSON, /* a member for each series, in an object that is open already */
};

/* Appends every counter, gauge and histogram, totalled over the node's processes. Does no I/O. */
void metrics_write(struct buf *out, enum metrics_format format, const struct worker *worker);
