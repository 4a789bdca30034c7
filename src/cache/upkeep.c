#include "cache/upkeep.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/pins.h"
#include "db/select.h"

#define PASS_PERIOD 50
#define DESCRIBE_PERIOD (2 * SECOND)

struct chores {
    int64_t describe_at;
    struct pins pins;
};

struct upkeep {
    struct entities *entities;
    struct stores stores;
    struct chores chores[CONFIG_MAX_ENTITIES];
};

struct upkeep *upkeep_new(const struct config *config, struct entities *entities, struct node *node)
{
    struct upkeep *upkeep = NEW(struct upkeep, 1);
    upkeep->entities = entities;
    stores_open(&upkeep->stores, config, node);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    stores_close(&upkeep->stores);
    free(upkeep);
}

static bool describe(struct stores *stores, struct entity *entity, struct chores *chores,
                     int64_t now)
{
    if (now < chores->describe_at)
        return true;
    chores->describe_at = now + DESCRIBE_PERIOD;
    const struct table *before = entity->table;
    if (!select_description(stores->db, entity))
        return stores_mysql_failed(stores);
    const struct table *table = entity->table;
    if (table != before && table->missing)
        log_warning("table %s has no column \"%s\"; serving the others", table->sql_name,
                    table->missing);
    node_share_description(stores->node, entity);
    return true;
}

int64_t upkeep_pass(struct upkeep *upkeep)
{
    struct stores *stores = &upkeep->stores;
    int64_t now = clock_steady();
    bool has_more = false;
    for (size_t i = 0; i < upkeep->entities->count; i++) {
        struct entity *entity = &upkeep->entities->items[i];
        struct chores *chores = &upkeep->chores[i];
        if (!describe(stores, entity, chores, now) ||
            !pins_step(&chores->pins, stores, entity, now, &has_more))
            log_seldom("cannot look after %s: %s", entity->config->name, stores->error.text);
    }
    return has_more ? 0 : PASS_PERIOD;
}
