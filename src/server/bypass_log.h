/* Logs which entities are read from MySQL. The master does that, because a keeper may hang. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

/* All zeros to begin with. */
struct bypass_log {
    struct {
        enum bypass_reason seen;
        int64_t since;
        enum bypass_reason logged;
    } entities[CONFIG_MAX_ENTITIES];
};

/* Logs each trouble that has lasted for a while, and its end. Call it often. */
void bypass_log_report(struct bypass_log *bypass_log, const struct config *config,
                       const struct health *health, int64_t now);
