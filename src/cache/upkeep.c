#include "cache/upkeep.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "cache/chores.h"
#include "cache/layout.h"
#include "cache/policy.h"
#include "cache/recovery.h"

#define PASS_PERIOD 50
#define WATCH_PERIOD 100
#define SURVEY_PERIOD 250

struct upkeep {
    const struct config *config;
    struct entities *entities;
    struct stores stores;
    int64_t survey_at;
    int64_t layout_at;
    int64_t watch_at;
    int64_t watched_since;
    bool lacked_feed;
    struct pace redis_probes;
    struct pace mysql_probes;
    struct recovery recovery;
    struct chores chores[CONFIG_MAX_ENTITIES];
};

struct upkeep *upkeep_new(const struct config *config, struct entities *entities, struct node *node)
{
    struct upkeep *upkeep = NEW(struct upkeep, 1);
    upkeep->config = config;
    upkeep->watched_since = clock_steady();
    upkeep->entities = entities;

    stores_open(&upkeep->stores, config, node, STORES_KEEPER);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    stores_close(&upkeep->stores);
    free(upkeep);
}

/* A node that started while Redis was away has yet to see that its layout fits. */
static bool reach_redis(struct upkeep *upkeep, int64_t now)
{
    struct health *health = upkeep->stores.health;
    struct error error;
    if (!health->redis_identity) {
        if (now < upkeep->layout_at)
            return false;
        enum layout_verdict verdict = layout_check(upkeep->config, &error);
        if (verdict == LAYOUT_CLASHES) {
            log_seldom("leaving Redis alone: %s", error.text);
            upkeep->layout_at = now + SECOND;
        }
        if (verdict != LAYOUT_AGREES) {
            health_raise(health, FAULT_REDIS, error.text);
            return false;
        }
    }
    return recovery_survey(&upkeep->stores, upkeep->entities);
}

static bool reach_mysql(struct upkeep *upkeep, int64_t now)
{
    struct stores *stores = &upkeep->stores;
    if (!health_has(stores->health, FAULT_MYSQL))
        return true;
    if (!policy_may_probe(&upkeep->mysql_probes, now))
        return false;
    uint64_t ticket = health_ticket(stores->health, FAULT_MYSQL);
    if (!db_run(stores->db, "DO 0"))
        return stores_mysql_failed(stores);
    health_clear(stores->health, FAULT_MYSQL, ticket);
    return true;
}

/* What is needed before Redis can be believed. Returns whether there is more of it to do. */
static bool catch_up(struct upkeep *upkeep)
{
    struct stores *stores = &upkeep->stores;
    uint64_t ticket = health_ticket(stores->health, FAULT_BEHIND);
    int64_t began = clock_steady();
    upkeep->lacked_feed |= stores->health->lacks_feed;
    enum feed_progress drained = feed_drain(stores, upkeep->entities);
    if (upkeep->lacked_feed && !stores->health->lacks_feed)
        recovery_doubt_all(stores->health, "changes have gone unrecorded");
    upkeep->lacked_feed = stores->health->lacks_feed;
    if (drained == FEED_DONE) {
        health_clear(stores->health, FAULT_BEHIND, ticket);
        stores->health->drained_at = began;
    }
    if (drained == FEED_FAILED)
        return false;
    /* A replay that is about to begin covers whatever was done before it. */
    if (health_has(stores->health, FAULT_REPLAY) &&
        upkeep->recovery.ticket != health_ticket(stores->health, FAULT_REPLAY))
        upkeep->watched_since = clock_steady();
    else if (!stores->health->lacks_feed && clock_is_due(&upkeep->watch_at, WATCH_PERIOD, began))
        recovery_watch_others(stores, upkeep->entities, &upkeep->watched_since);
    return recovery_step(&upkeep->recovery, stores, upkeep->entities) == FEED_MORE ||
           drained == FEED_MORE;
}

int64_t upkeep_pass(struct upkeep *upkeep)
{
    struct stores *stores = &upkeep->stores;
    struct entities *entities = upkeep->entities;
    int64_t now = clock_steady();
    uint64_t redis_ticket = health_ticket(stores->health, FAULT_REDIS);
    bool doubts_redis = health_has(stores->health, FAULT_REDIS);
    bool has_redis = !(clock_is_due(&upkeep->survey_at, SURVEY_PERIOD, now) || doubts_redis) ||
                     reach_redis(upkeep, now);
    bool has_mysql = reach_mysql(upkeep, now);
    for (size_t i = 0; i < entities->count; i++)
        chores_describe(&upkeep->chores[i], stores, &entities->items[i], has_redis, now);

    bool has_more = false;
    if (has_mysql && !health_has(stores->health, FAULT_MYSQL)) {
        if (has_redis)
            has_more = catch_up(upkeep);
        else
            feed_note_backlog(stores, upkeep->entities);
    }
    /* Only after the feed: other nodes may have written while Redis was away from them too. */
    if (doubts_redis && has_redis && !has_more && policy_may_probe(&upkeep->redis_probes, now)) {
        if (redis_probe(stores->redis))
            health_clear(stores->health, FAULT_REDIS, redis_ticket);
        else
            stores_redis_failed(stores);
    }
    size_t pinned = 0;
    size_t promoted = 0;
    for (size_t i = 0; i < entities->count; i++) {
        has_more |= chores_do(&upkeep->chores[i], stores, entities, &entities->items[i], now);
        pinned += upkeep->chores[i].news.pinned_count;
        promoted += upkeep->chores[i].news.promoted_count;
    }
    counter_set(COUNT_HOT_PINNED, pinned);
    counter_set(COUNT_HOT_PROMOTED, promoted);
    return has_more ? 0 : PASS_PERIOD;
}
