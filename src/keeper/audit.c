/*
 * An entry that differs from its row may only be waiting for the revocation of a write that has
 * just committed. So the audit holds the lock, and waits for the feed before it stores: such a
 * write then destroys the lock. Only a repair that is let through counts as a wrong entry.
 */
#include "keeper/audit.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/load.h"
#include "redis/keys.h"
#include "shm/counters.h"

#include <sodium.h>

#define SAMPLE 32
#define FEED_PATIENCE SECOND
#define FEED_PAUSE 5

/* A pin's entry has no TTL, so one from before `where` or a list was changed would stay for good.
 */
static void drop_outdated(struct backends *backends, const struct entity *entity,
                          const redisReply *names)
{
    struct texts keys = {0};
    for (size_t i = 0; i < names->elements; i++)
        if (keys_is_outdated(entity->config, names->element[i]->str))
            texts_add(&keys, span_of(names->element[i]->str));
    for (size_t i = 0; i < keys.count; i++)
        redis_queue(backends->redis, keys.items[i], "DEL %s", keys.items[i]);
    if (!redis_wait(backends->redis))
        backends_redis_failed(backends);
    texts_free(&keys);
}

static void choose(struct scan *scan, struct backends *backends, const struct entity *entity,
                   struct texts *ids)
{
    node_take_sightings(backends->node, entity->index, SIGHTING_FETCHED, ids, SAMPLE / 2);
    const redisReply *names =
        scan_all(backends->redis, scan, keys_pattern(entity->config, KEY_PLAIN, false).text);
    size_t start = randombytes_random();
    struct span id;
    for (size_t i = 0; names && i < names->elements && ids->count < SAMPLE; i++)
        if (keys_read(entity, names->element[(start + i) % names->elements]->str, &id) != KEY_OTHER)
            texts_add(ids, id);
    if (names)
        drop_outdated(backends, entity, names);
}

/* Selects the rows. Leaves those that differ as LOAD_UNSTORED, and returns whether any do. */
static bool compare(struct backends *backends, struct load_batch *batch)
{
    struct entry cached[SAMPLE] = {0};
    for (size_t i = 0; i < batch->count; i++) {
        cached[i] = batch->loads[i].entry;
        batch->loads[i].entry.row = (struct buf){0};
    }
    load_select(backends, batch);

    bool has_suspects = false;
    for (size_t i = 0; i < batch->count; i++) {
        struct load *load = &batch->loads[i];
        if (load->result == LOAD_UNSTORED) {
            counter_add(COUNT_AUDIT_CHECKED, 1);
            if (entry_equals(load->fetch.table, &cached[i], &load->entry))
                load->result = LOAD_NEEDLESS;
            else
                has_suspects = true;
        }
        buf_free(&cached[i].row);
    }
    return has_suspects;
}

/* Waits until whatever has committed by now has been revoked on every primary. */
static bool wait_for_feed(const struct health *health, const struct entity *entity)
{
    int64_t began = clock_steady();
    while (health->sync_states[entity->index].followed_at <= began) {
        if (clock_steady() - began > FEED_PATIENCE)
            return false;
        clock_sleep(FEED_PAUSE);
    }
    return !health_lacks_redis(health) &&
           !health_bypass_reason(health, entity->index, clock_steady());
}

static void on_judged(struct fetch *fetch, const redisReply *entries)
{
    if (!entries || fetch->verdict != VERDICT_CURRENT)
        CONTAINER_OF(fetch, struct load, fetch)->result = LOAD_FAILED;
}

/* The feed destroys no lock in a slot that is moving. It has the checkpoint disown the slot. */
static bool drop_unconfirmed(struct backends *backends, struct load_batch *batch)
{
    struct redis *redis = backends->redis;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct keys keys;
        if (load->result != LOAD_UNSTORED)
            continue;
        keys_for(&keys, batch->entity->config, load->id);
        load->fetch.done = on_judged;
        fetch_start(&load->fetch, redis,
                    redis_line(redis, topology_owner(redis_topology(redis), keys.lock)), &keys);
    }
    return backends_wait(backends);
}

void audit_step(struct scan *scan, struct backends *backends, struct entity *entity)
{
    struct texts ids = {0};
    struct load_batch batch = {entity, .purpose = LOAD_FOR_AUDIT};
    choose(scan, backends, entity, &ids);
    load_add(&batch, ids.items, MIN(ids.count, load_room(backends->health, entity)));
    load_lock(backends, &batch);
    if (compare(backends, &batch) &&
        !(wait_for_feed(backends->health, entity) && drop_unconfirmed(backends, &batch)))
        for (size_t i = 0; i < batch.count; i++)
            batch.loads[i].result = LOAD_FAILED;
    load_store(backends, &batch);

    for (size_t i = 0; i < batch.count; i++) {
        if (batch.loads[i].result != LOAD_STORED)
            continue;
        counter_add(COUNT_AUDIT_WRONG, 1);
        log_seldom("the cached entry of %s %.200s differed from MySQL, and has been repaired",
                   entity->config->name, batch.loads[i].id);
    }
    load_clear(&batch);
    texts_free(&ids);
}
