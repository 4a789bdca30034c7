#include "server/bypass_log.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/lease.h"
#include "shm/events.h"

/* Shorter bypasses are not logged: a migration, or a change that another node noticed first. */
#define LOG_DELAY (2 * SECOND)

/* `names` has, for each reason, the entities that have just been logged with it. */
static void add_events(const struct event_names names[static BYPASS_CATCHING_UP + 1])
{
    for (enum bypass_reason bypass = BYPASS_NONE; bypass <= BYPASS_CATCHING_UP; bypass++)
        if (*names[bypass].text)
            events_add(bypass ? EVENT_BYPASS : EVENT_CACHED, names[bypass], NULL, "%s",
                       bypass ? bypass_explain(bypass) : "reads come from the cache again");
}

/* Entities that follow each other with one cause, as an entity's lists may, share an event. */
struct unserved {
    struct error cause;
    struct event_names names;
};

static void end_unserved(struct unserved *unserved)
{
    if (*unserved->names.text)
        events_add(EVENT_UNSERVED, unserved->names, NULL, "%s", unserved->cause.text);
    unserved->names = EVENT_NO_NAMES;
}

/* Returns false, and does nothing, if the entity's reads still succeed. */
static bool report_unserved(struct unserved *unserved, const struct health *health, size_t entity,
                            const char *name)
{
    struct error cause = health_defect(health, entity, DEFECT_UNSERVED);
    if (!*cause.text)
        return false;
    log_warning("%s is not served: %s (%s)", name, bypass_explain(BYPASS_TABLE), cause.text);
    if (strcmp(cause.text, unserved->cause.text) != 0)
        end_unserved(unserved);
    unserved->cause = cause;
    events_add_name(&unserved->names, name);
    return true;
}

/* The thread that Redis has refused has logged the beginning, with Redis's own words. */
static void report_full_redis(struct bypass_log *bypass_log, bool is_full)
{
    if (is_full && !bypass_log->is_redis_full)
        events_add(EVENT_OUTAGE, EVENT_NO_NAMES, NULL, REDIS_IS_FULL);
    else if (!is_full && bypass_log->is_redis_full)
        events_log(EVENT_RECOVERY, "info", "Redis is no longer full");
    bypass_log->is_redis_full = is_full;
}

void bypass_log_report(struct bypass_log *bypass_log, const struct config *config,
                       const struct health *health, int64_t now)
{
    struct event_names names[BYPASS_CATCHING_UP + 1] = {0};
    struct unserved unserved = {0};
    for (size_t i = 0; i < config->entity_count && !config->entities[i].is_built_in; i++) {
        const char *name = config->entities[i].name;
        enum bypass_reason bypass = health_bypass_reason(health, i, now);
        if (bypass != bypass_log->entities[i].seen) {
            bypass_log->entities[i].seen = bypass;
            bypass_log->entities[i].since = now;
        }
        /*
         * The last two reasons are not logged, because a flush logs its own lines. The reasons
         * after BYPASS_LAG wait LEASE_TTL longer, because the lease in the way may be about to
         * expire.
         */
        bool is_unlogged = bypass != bypass_log->entities[i].logged && bypass < BYPASS_RECOVERY;
        bool is_due = bypass == BYPASS_LAG ? health_lag(health, i, now) > health->max_lag &&
                                                 now - bypass_log->entities[i].since >= SECOND / 2
                                           : now - bypass_log->entities[i].since >=
                                                 LOG_DELAY + (bypass > BYPASS_LAG ? LEASE_TTL : 0);
        if (!is_unlogged || (bypass && !is_due))
            continue;
        bypass_log->entities[i].logged = bypass;
        if (bypass == BYPASS_TABLE && report_unserved(&unserved, health, i, name))
            continue;
        if (bypass)
            log_warning("%s is read from MySQL: %s", name, bypass_explain(bypass));
        else
            log_info("%s is read from Redis again", name);
        events_add_name(&names[bypass], name);
    }
    end_unserved(&unserved);
    add_events(names);
    report_full_redis(bypass_log, health_redis_is_full(health, now));
}
