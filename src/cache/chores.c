#include "cache/chores.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/audit.h"
#include "cache/hot.h"
#include "cache/recovery.h"

#define DESCRIBE_PERIOD (2 * SECOND)
#define NOTE_PERIOD (2 * SECOND)
#define PRUNE_PERIOD (2 * SECOND)

static void describe(struct stores *stores, struct entity *entity)
{
    const struct table *before = entity->table;
    if (!select_description(stores->db, entity)) {
        stores_mysql_failed(stores);
        return;
    }
    const struct table *table = entity->table;
    if (table != before && table->missing)
        log_warning("table %s has no column \"%s\"; serving the others", table->sql_name,
                    table->missing);
    node_share_description(stores->node, entity);
}

void chores_describe(struct chores *chores, struct stores *stores, struct entity *entity,
                     bool has_redis, int64_t now)
{
    if (!health_has(stores->health, FAULT_MYSQL) &&
        clock_is_due(&chores->describe_at, DESCRIBE_PERIOD, now))
        describe(stores, entity);
    if (!entity->table && has_redis && health_has(stores->health, FAULT_MYSQL))
        recovery_recall_description(stores, entity);
    if (entity->table && has_redis)
        recovery_check_shape(stores, entity, &chores->shape);
}

static bool is_audit_due(struct chores *chores, const struct entity *entity, int64_t now)
{
    int64_t period = entity->config->audit_every;
    if (!chores->audit_at)
        chores->audit_at = now + period;
    return period && entity->table && clock_is_due(&chores->audit_at, period, now);
}

bool chores_do(struct chores *chores, struct stores *stores, struct entities *entities,
               struct entity *entity, int64_t now)
{
    const struct health *health = stores->health;
    if (health_trust(health) && clock_is_due(&chores->note_at, NOTE_PERIOD, now))
        recovery_leave_notes(stores, entity);
    bool has_more = health_trust(health) && hot_step(stores, entity, &chores->news);
    if (health_has(health, FAULT_MYSQL))
        return false;

    if (health_trust(health) && is_audit_due(chores, entity, now))
        audit_step(&chores->audit_scan, stores, entities, entity);
    if (!health->lacks_feed && clock_is_due(&chores->prune_at, PRUNE_PERIOD, now) &&
        feed_prune(stores, entity) == FEED_MORE) {
        chores->prune_at = now;
        has_more = true;
    }
    if (!health_has(health, FAULT_REDIS))
        has_more |= pins_step(&chores->pins, stores, entity, now);
    return has_more;
}
