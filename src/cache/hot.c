#include "cache/hot.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "cache/policy.h"
#include "cache/revoke.h"
#include "cache/warm.h"
#include "redis/scripts.h"

#include <sodium.h>

static bool promote(struct stores *stores, const struct entity *entity, const struct due *due)
{
    const struct entity_config *config = entity->config;
    for (size_t i = 0; i < due->count; i++) {
        struct keys keys;
        uint32_t random = randombytes_random();
        keys_for(&keys, config, due->ids[i]);
        redis_queue(stores->redis, keys.hot, "EVALSHA %s 3 %s %s %s %lld %lld", script_promote.sha,
                    keys.lock, keys.plain, keys.hot,
                    (long long)clock_wall() +
                        policy_jitter(config->hot_ttl, config->jitter, random),
                    (long long)policy_promoted_life(config, random));
    }
    if (!stores_wait(stores))
        return false;
    for (size_t i = 0; i < due->count; i++)
        counter_add(COUNT_PROMOTIONS, (uint64_t)redis_reply(stores->redis, i)->integer);
    return true;
}

static bool demote(struct stores *stores, const struct entity *entity, const struct due *due)
{
    bool were_promoted[LOAD_MAX_IDS];
    if (!revoke_promotion(stores, entity, due->ids, due->count, were_promoted))
        return false;
    for (size_t i = 0; i < due->count; i++) {
        counter_add(COUNT_DEMOTIONS, were_promoted[i]);
        agenda_remove(stores, entity, AGENDA_PROMOTED, due->ids[i]);
        agenda_remove(stores, entity, AGENDA_COOLING, due->ids[i]);
    }
    return stores_wait(stores);
}

/* One that is locked, refused or fails comes up again when its lease ends. */
static bool refresh(struct stores *stores, struct entity *entity, enum agenda agenda,
                    const struct due *due)
{
    struct load loads[LOAD_MAX_IDS] = {0};
    for (size_t i = 0; i < due->count; i++)
        loads[i].id = due->ids[i];
    bool healthy =
        !due->count ||
        load_rows(stores, entity, (struct load_plan){.purpose = LOAD_REFRESH}, loads, due->count);

    for (struct load *load = loads; load < loads + due->count; load++) {
        if (load->result == LOAD_STORED)
            node_move_generation(stores->node, entity, load->id);
        if (load->result == LOAD_NEEDLESS)
            agenda_remove(stores, entity, agenda, load->id);
        else if (load->result == LOAD_STORED || load->result == LOAD_FOUND)
            agenda_plan_refresh(stores, entity, agenda, load, false);
        buf_free(&load->entry.row);
    }
    return stores_wait(stores) && healthy;
}

static bool start_plans(struct stores *stores, struct entity *entity, const struct due *due)
{
    enum warm_result result = warm_ids(stores, entity, due->ids, due->count, 0, 0, &(size_t){0});
    if (result == WARM_TOO_LARGE)
        log_warning("a plan leaves an id out: %s", stores->error.text);
    else if (result != WARM_DONE)
        return false;
    for (size_t i = 0; i < due->count; i++)
        agenda_remove(stores, entity, AGENDA_STARTS, due->ids[i]);
    return stores_wait(stores);
}

static bool end_plans(struct stores *stores, const struct entity *entity, struct due due)
{
    size_t count = 0;
    for (size_t i = 0; i < due.count; i++) {
        if (idset_has(&entity->config->pin, due.ids[i]))
            agenda_remove(stores, entity, AGENDA_ENDS, due.ids[i]);
        else
            due.ids[count++] = due.ids[i];
    }
    return stores_wait(stores) && hot_cool(stores, entity, due.ids, count);
}

bool hot_step(struct stores *stores, struct entity *entity, struct agenda_news *news)
{
    const struct due *due = news->due;
    if (!agenda_consult(stores, entity, news) || !promote(stores, entity, &news->admitted) ||
        !demote(stores, entity, &due[AGENDA_COOLING]) || health_has(stores->health, FAULT_MYSQL) ||
        !refresh(stores, entity, AGENDA_PROMOTED, &due[AGENDA_PROMOTED]) ||
        !refresh(stores, entity, AGENDA_PINNED, &due[AGENDA_PINNED]))
        return false;
    start_plans(stores, entity, &due[AGENDA_STARTS]);
    if (!end_plans(stores, entity, due[AGENDA_ENDS]))
        return false;

    bool has_more = news->admitted.count == LOAD_MAX_IDS;
    for (enum agenda agenda = 0; agenda < AGENDA_COUNT; agenda++)
        has_more |= due[agenda].count == LOAD_MAX_IDS;
    return has_more;
}

bool hot_cool(struct stores *stores, const struct entity *entity, const int64_t *ids, size_t count)
{
    if (!revoke_heat(stores, entity, ids, count, NULL))
        return false;
    for (size_t i = 0; i < count; i++)
        for (enum agenda agenda = 0; agenda < AGENDA_COUNT; agenda++)
            agenda_remove(stores, entity, agenda, ids[i]);
    return stores_wait(stores);
}

bool hot_plan(struct stores *stores, const struct entity *entity, const int64_t *ids, size_t count,
              struct hot_plan plan, size_t *replaced)
{

    size_t places[LOAD_MAX_IDS];
    for (size_t i = 0; i < count; i++) {
        places[i] = agenda_remove(stores, entity, AGENDA_STARTS, ids[i]);
        agenda_remove(stores, entity, AGENDA_ENDS, ids[i]);
        if (plan.until)
            agenda_add(stores, entity, AGENDA_ENDS, ids[i], plan.until);
        if (plan.at)
            agenda_add(stores, entity, AGENDA_STARTS, ids[i], plan.at);
    }
    if (!stores_wait(stores))
        return false;
    for (size_t i = 0; i < count; i++)
        *replaced += redis_reply(stores->redis, places[i])->integer ||
                     redis_reply(stores->redis, places[i] + 1)->integer;
    return true;
}
