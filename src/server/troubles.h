/* Logs which entities are read from MySQL. The master does that, because a keeper may hang. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

/* All zeros to begin with. */
struct troubles {
    struct {
        enum trouble seen;
        int64_t since;
        enum trouble logged;
    } entities[CONFIG_MAX_ENTITIES];
};

/* Logs each trouble that has lasted for a while, and its end. Call it often. */
void troubles_report(struct troubles *troubles, const struct config *config,
                     const struct health *health, int64_t now);
