/*
 * An entry that differs from its row is not necessarily wrong. A write may have just committed,
 * with its invalidation still on the way. To tell the two cases apart, the audit holds the id's
 * lock and waits for the feed before it stores:
 *
 *   1. The audit takes the lock, and reads the entry.
 *   2. It selects the row, and finds that the two differ.
 *   3. It waits until the feed has applied everything that had committed by step 2.
 *   4. It stores the row, if it still holds the lock.
 *
 * If a recent write explains the difference, that write's invalidation has deleted the lock by the
 * end of step 3, or has started a new epoch or deleted a version, and nothing is stored. Only a
 * store that succeeds counts as a wrong entry.
 */
#include "keeper/audit.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/load.h"
#include "feed/purge.h"
#include "redis/keys.h"
#include "shm/counters.h"
#include "shm/events.h"

#include <sodium.h>

#define SAMPLE 32
#define FEED_TIMEOUT (2 * SECOND)
#define FEED_PAUSE 5

/*
 * Deletes the scanned keys that date from before a change to `where` or to a list's definition. A
 * pinned entry has no TTL, so it would otherwise stay for good.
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
        scan_all(backends->redis, scan, keys_pattern(entity->config, false).text);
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
            if (entry_equals(load->fetch.table, load->id, &cached[i], &load->entry) ||
                entry_is_expired(cached[i].until, clock_wall() + SECOND))
                load->result = LOAD_NEEDLESS;
            else
                has_suspects = true;
        }
        buf_free(&cached[i].row);
    }
    return has_suspects;
}

/*
 * Waits until every change that has committed by now is invalidated on every primary. Returns false
 * if that cannot be confirmed within FEED_TIMEOUT.
 */
static bool wait_for_feed(const struct backends *backends, const struct entity *entity)
{
    const struct health *health = backends->health;
    int64_t began = clock_steady();
    shared_raise(&backends->node->sync_wanted, began + 1); /* so that DDL and TRUNCATE count too */
    while (health->sync_states[entity->index].recorded_at <= began ||
           health->sync_states[entity->source->index].described_at <= began) {
        if (clock_steady() - began > FEED_TIMEOUT)
            return false;
        clock_sleep(FEED_PAUSE);
    }
    return !health_lacks_redis(health) &&
           !health_bypass_reason(health, entity->index, clock_steady());
}

struct recheck {
    struct fetch fetch;
    struct load *load;
};

static void on_rechecked(struct fetch *fetch, const redisReply *entries)
{
    struct load *load = CONTAINER_OF(fetch, struct recheck, fetch)->load;
    if (!entries || fetch->verdict != VERDICT_CURRENT ||
        fetch->epoch.number != load->fetch.epoch.number || fetch->proof != load->fetch.proof)
        load->result = LOAD_FAILED;
}

/*
 * Fails the suspects whose entries are no longer confirmed as current, in their epoch. A flush
 * deletes no lock, and neither does a keeper that is behind, so a lock that has survived then
 * proves nothing.
 */
static bool drop_unconfirmed(struct backends *backends, struct load_batch *batch)
{
    struct redis *redis = backends->redis;
    struct recheck rechecks[SAMPLE];
    for (size_t i = 0; i < batch->count; i++) {
        struct load *load = &batch->loads[i];
        struct keys keys;
        if (load->result != LOAD_UNSTORED)
            continue;
        keys_for(&keys, batch->entity->config, load->id);
        rechecks[i] = (struct recheck){load->fetch, load};
        rechecks[i].fetch.done = on_rechecked;
        rechecks[i].fetch.version_ttl = 0;
        fetch_start(&rechecks[i].fetch, redis,
                    redis_line(redis, topology_owner(redis_topology(redis), keys.lock)), &keys);
    }
    return backends_wait(backends);
}

static bool flush(struct backends *backends, struct entity *entity)
{
    backends->health->sync_states[entity->index].flush_reason =
        "the audit has found a wrong entry, and there may be more";
    return purge_all(backends, entity, false);
}

/* A query may differ by itself, as GROUP_CONCAT with no order can. So its tables are left alone. */
static bool flush_table(struct backends *backends, const struct entities *entities,
                        struct entity *entity)
{
    if (entity->config->kind == KIND_QUERY)
        return flush(backends, entity);
    bool done = true;
    for (size_t i = 0; i < entities->source_count; i++)
        if (entity_shares_table(&entities->items[i], entity))
            done &= flush(backends, &entities->items[i]);
    return done;
}

static void report_repair(const struct entity *entity, const char *id, bool flushes)
{
    const char *sequel = !flushes ? ""
                         : entity->config->kind == KIND_QUERY
                             ? "; the feed has missed a change, or its SQL can give several "
                               "results, so it is flushed"
                             : "; the feed has missed a change, so its table is flushed";
    events_add(EVENT_REPAIR, events_name(entity->config->name), id,
               "the cached entry differed from MySQL%s", sequel);
    log_seldom("the cached entry of %s %.200s differed from MySQL, and has been repaired%s",
               entity->config->name, id, sequel);
}

bool audit_is_due(struct audit_progress *progress, int64_t *queue_ends_at,
                  const struct entity *entity, int64_t now)
{
    int64_t period = entity->config->audit_every;
    progress->due_at = progress->due_at ? progress->due_at : now + period;
    if (!period || now < progress->due_at)
        return false;
    if (!progress->is_queued) {
        progress->due_at = MAX(*queue_ends_at, now);
        *queue_ends_at = progress->due_at + MIN(period, SECOND);
    }
    progress->is_queued = now < progress->due_at;
    if (!progress->is_queued)
        progress->due_at = now + period;
    return !progress->is_queued;
}

/*
 * A wrong entry needs no flush where something else explains it: Java stores rows late, and an
 * entity that is cached by expiry alone is expected to lag.
 */
void audit_step(struct audit_progress *progress, struct backends *backends,
                const struct entities *entities, struct entity *entity)
{
    struct texts ids = {0};
    struct load_batch batch = {entity, .purpose = LOAD_FOR_AUDIT};
    choose(&progress->scan, backends, entity, &ids);
    load_add(&batch, ids.items, MIN(ids.count, load_width(backends->health, entity)));
    load_lock(backends, &batch);
    if (compare(backends, &batch) &&
        !(wait_for_feed(backends, entity) && drop_unconfirmed(backends, &batch)))
        for (size_t i = 0; i < batch.count; i++)
            batch.loads[i].result = LOAD_FAILED;
    load_store(backends, &batch);

    const struct load *wrong = NULL;
    size_t count = 0;
    for (const struct load *load = batch.loads; load < batch.loads + batch.count; load++) {
        count += load->result == LOAD_STORED;
        if (load->result == LOAD_STORED && (!wrong || wrong->entry.lacks_epoch))
            wrong = load;
    }
    if (wrong) {
        bool flushes =
            !wrong->entry.lacks_epoch && !backends->health->sync_states[entity->index].is_ttl_only;
        report_repair(entity, wrong->id, flushes);
        if (!(flushes ? flush_table(backends, entities, entity) : purge_announce(backends, entity)))
            sync_state_request_flush(&backends->health->sync_states[entity->index]);
        counter_add(COUNT_AUDIT_WRONG, count);
    }
    load_clear(&batch);
    texts_free(&ids);
}
