#include "server/troubles.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/lease.h"

/* A migration, or a change that another node has noticed first, is over sooner than this. */
#define PATIENCE (2 * SECOND)

void troubles_report(struct troubles *troubles, const struct config *config,
                     const struct health *health, int64_t now)
{
    for (size_t i = 0; i < config->entity_count && !config->entities[i].is_built_in; i++) {
        const char *name = config->entities[i].name;
        enum trouble trouble = health_trouble(health, i, now);
        if (trouble != troubles->entities[i].seen) {
            troubles->entities[i].seen = trouble;
            troubles->entities[i].since = now;
        }
        /* Sweeps have lines of their own, and a lease may be one that is about to lapse. */
        bool is_news = trouble != troubles->entities[i].logged && trouble != TROUBLE_RECOVERY;
        bool is_due = trouble == TROUBLE_LAG
                          ? health_lag(health, i, now) > health->max_lag &&
                                now - troubles->entities[i].since >= SECOND / 2
                          : now - troubles->entities[i].since >=
                                PATIENCE + (trouble > TROUBLE_LAG ? LEASE_LIFE : 0);
        if (is_news && !trouble)
            log_info("%s is read from Redis again", name);
        else if (is_news && is_due)
            log_warning("%s is read from MySQL: %s", name, standing_explain(trouble));
        else
            continue;
        troubles->entities[i].logged = trouble;
    }
}
