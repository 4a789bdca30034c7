#include "server/bypass_log.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/lease.h"

/* Shorter bypasses are not logged: a migration, or a change that another node noticed first. */
#define LOG_DELAY (2 * SECOND)

void bypass_log_report(struct bypass_log *bypass_log, const struct config *config,
                       const struct health *health, int64_t now)
{
    for (size_t i = 0; i < config->entity_count && !config->entities[i].is_built_in; i++) {
        const char *name = config->entities[i].name;
        enum bypass_reason bypass = health_bypass_reason(health, i, now);
        if (bypass != bypass_log->entities[i].seen) {
            bypass_log->entities[i].seen = bypass;
            bypass_log->entities[i].since = now;
        }
        /*
         * BYPASS_RECOVERY is not logged, because a flush logs its own lines. The reasons after
         * BYPASS_LAG wait LEASE_TTL longer, because the lease in the way may be about to expire.
         */
        bool is_unlogged = bypass != bypass_log->entities[i].logged && bypass != BYPASS_RECOVERY;
        bool is_due = bypass == BYPASS_LAG ? health_lag(health, i, now) > health->max_lag &&
                                                 now - bypass_log->entities[i].since >= SECOND / 2
                                           : now - bypass_log->entities[i].since >=
                                                 LOG_DELAY + (bypass > BYPASS_LAG ? LEASE_TTL : 0);
        if (is_unlogged && !bypass)
            log_info("%s is read from Redis again", name);
        else if (is_unlogged && is_due)
            log_warning("%s is read from MySQL: %s", name, bypass_explain(bypass));
        else
            continue;
        bypass_log->entities[i].logged = bypass;
    }
}
