#include "hot/hot.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/invalidate.h"
#include "cache/policy.h"
#include "hmdp/entity/java_entry.h"
#include "hot/pin.h"
#include "shm/counters.h"

#include <sodium.h>

static bool promote(struct backends *backends, const struct entity *entity, const struct texts *due)
{
    const struct entity_config *config = entity->config;
    for (size_t i = 0; i < due->count; i++) {
        struct keys keys;
        uint32_t random = randombytes_random();
        keys_for(&keys, config, due->items[i]);
        redis_queue(backends->redis, keys.hot, SCRIPT_FORMAT " %lld %lld %d",
                    SCRIPT_VALUES(script_promote, keys),
                    (long long)clock_wall() +
                        policy_jitter(config->hot_ttl, config->jitter, random),
                    (long long)policy_promoted_ttl(config, random),
                    id_is_shared(config, due->items[i]) ? JAVA_ENTRY_TRAILER_LENGTH : 0);
    }
    if (!backends_wait(backends))
        return false;
    for (size_t i = 0; i < due->count; i++)
        counter_add(COUNT_PROMOTIONS, (uint64_t)redis_reply(backends->redis, i)->integer);
    return true;
}

static bool demote(struct backends *backends, const struct entity *entity, const struct texts *due)
{
    bool were_promoted[LOAD_MAX_IDS];
    if (!invalidate_by_script(backends, &script_demote, entity, due->items, due->count,
                              were_promoted))
        return false;
    for (size_t i = 0; i < due->count; i++) {
        counter_add(COUNT_DEMOTIONS, were_promoted[i]);
        schedule_remove(backends, entity, SCHEDULE_PROMOTED, due->items[i]);
        schedule_remove(backends, entity, SCHEDULE_COOLING, due->items[i]);
    }
    return backends_wait(backends);
}

/*
 * Cools again any of the just-refreshed ids that are no longer pinned. Overwrites `ids`. A refresh
 * recreates a pin's missing entry, so it can undo a concurrent cool:
 *
 *   1. This keeper claims a pinned id for a refresh.
 *   2. hot_cool takes the id off the pinned schedule, and then deletes its hot entry.
 *   3. The refresh finds no hot entry, and stores one with no TTL.
 *
 * Because of the order in step 2, an id that is still on the schedule now has not been cooled.
 */
static bool undo_cooled_pins(struct backends *backends, const struct entity *entity,
                             const char **ids, size_t count)
{
    struct key pinned = schedule_key(entity, SCHEDULE_PINNED);
    for (size_t i = 0; i < count; i++)
        redis_queue(backends->redis, pinned.text, "ZSCORE %s %s", pinned.text, ids[i]);
    if (!backends_wait(backends))
        return false;
    size_t cooled = 0;
    for (size_t i = 0; i < count; i++)
        if (redis_reply(backends->redis, i)->type == REDIS_REPLY_NIL)
            ids[cooled++] = ids[i];
    return invalidate_by_script(backends, &script_cool, entity, ids, cooled, NULL);
}

/* Refreshes hot entries. An id that is not refreshed is due again when its claim expires. */
static bool refresh(struct backends *backends, struct entity *entity, enum schedule schedule,
                    const struct texts *due)
{
    bool pins = schedule == SCHEDULE_PINNED;
    struct load_batch batch = {entity, .purpose = pins ? LOAD_FOR_KEEPING_PIN : LOAD_FOR_REFRESH};
    const char *stored[LOAD_MAX_IDS];
    size_t count = 0;
    load_add(&batch, due->items, due->count);
    bool healthy = load_rows(backends, &batch);
    for (struct load *load = batch.loads; load < batch.loads + batch.count; load++) {
        if (load->result == LOAD_STORED) {
            node_move_generation(backends->node, backends->health, entity->space, load->id);
            stored[count++] = load->id;
        }
        if (load->result == LOAD_NEEDLESS)
            schedule_remove(backends, entity, schedule, load->id);
        else if (load->result == LOAD_STORED || load->result == LOAD_FOUND)
            schedule_refresh(backends, entity, schedule, load, false);
    }
    load_clear(&batch);
    return backends_wait(backends) &&
           (!pins || undo_cooled_pins(backends, entity, stored, count)) && healthy;
}

/*
 * Rebuilds hot entries that the feed has invalidated. An id whose entry may still be invalid
 * afterwards is scheduled again for a second later.
 */
static bool rebuild(struct backends *backends, struct entity *entity, const struct texts *due)
{
    struct load_batch batch = {entity, .purpose = LOAD_FOR_REBUILD};
    load_add(&batch, due->items, due->count);
    bool healthy = load_rows(backends, &batch);
    for (struct load *load = batch.loads; load < batch.loads + batch.count; load++)
        if (load->result != LOAD_STORED && load->result != LOAD_FOUND &&
            load->result != LOAD_TOO_LARGE)
            schedule_add(backends, entity, SCHEDULE_INVALIDATED, load->id, clock_wall() + SECOND);
    load_clear(&batch);
    return backends_wait(backends) && healthy;
}

static bool start_plans(struct backends *backends, struct entity *entity, const struct texts *due)
{
    enum pin_result result =
        pin_ids(backends, entity, due->items, due->count, 0, 0, &(struct pinned){0});
    if (result == PIN_TOO_LARGE)
        log_warning("a plan leaves an id out: %s", backends->error.text);
    else if (result != PIN_DONE)
        return false;
    for (size_t i = 0; i < due->count; i++)
        schedule_remove(backends, entity, SCHEDULE_STARTS, due->items[i]);
    return backends_wait(backends);
}

static bool do_work(struct backends *backends, struct entity *entity,
                    const struct schedule_work *work)
{
    const struct texts *due = work->due;
    /* Each step runs even if an earlier one failed, since its ids may be on another primary. */
    bool healthy = promote(backends, entity, &work->admitted);
    healthy &= demote(backends, entity, &due[SCHEDULE_COOLING]);
    healthy &= rebuild(backends, entity, &due[SCHEDULE_INVALIDATED]);
    if (backends_mysql_is_down(backends) || db_fault(backends->db) == DB_BUSY)
        return false;
    healthy &= refresh(backends, entity, SCHEDULE_PROMOTED, &due[SCHEDULE_PROMOTED]);
    healthy &= refresh(backends, entity, SCHEDULE_PINNED, &due[SCHEDULE_PINNED]);
    healthy &= start_plans(backends, entity, &due[SCHEDULE_STARTS]);
    healthy &= hot_cool(backends, entity, due[SCHEDULE_ENDS].items, due[SCHEDULE_ENDS].count);

    bool has_more = work->admitted.count == LOAD_MAX_IDS;
    for (enum schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
        has_more |= due[schedule].count == work->room;
    return healthy && has_more;
}

bool hot_step(struct backends *backends, struct entity *entity, struct schedule_work *work)
{
    bool has_more = schedule_claim_due(backends, entity, work) && do_work(backends, entity, work);
    schedule_free_ids(work);
    return has_more;
}

bool hot_is_configured(const struct entity *entity, const char *id)
{
    return id_is_in_set(entity->table, &entity->config->pin, id);
}

bool hot_cool(struct backends *backends, const struct entity *entity, const char *const *ids,
              size_t count)
{
    const char *cooled[LOAD_MAX_IDS];
    size_t cooled_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!hot_is_configured(entity, ids[i]))
            cooled[cooled_count++] = ids[i];
    /*
     * Unpin before deleting the entry, or a keeper would restore it. A plan's end is removed last,
     * so that it falls due again if this call fails.
     */
    for (size_t i = 0; i < cooled_count; i++)
        schedule_remove(backends, entity, SCHEDULE_PINNED, cooled[i]);
    if (!backends_wait(backends) ||
        !invalidate_by_script(backends, &script_cool, entity, cooled, cooled_count, NULL))
        return false;
    for (size_t i = 0; i < count; i++)
        for (enum schedule schedule = SCHEDULE_PROMOTED; schedule <= SCHEDULE_ENDS; schedule++)
            schedule_remove(backends, entity, schedule, ids[i]);
    return backends_wait(backends);
}

bool hot_plan(struct backends *backends, const struct entity *entity, const char *const *ids,
              size_t count, struct hot_plan plan, size_t *replaced)
{
    size_t places[LOAD_MAX_IDS];
    for (size_t i = 0; i < count; i++) {
        places[i] = schedule_remove(backends, entity, SCHEDULE_STARTS, ids[i]);
        schedule_remove(backends, entity, SCHEDULE_ENDS, ids[i]);
        if (plan.until)
            schedule_add(backends, entity, SCHEDULE_ENDS, ids[i], plan.until);
        if (plan.at)
            schedule_add(backends, entity, SCHEDULE_STARTS, ids[i], plan.at);
    }
    if (!backends_wait(backends))
        return false;
    for (size_t i = 0; i < count; i++)
        *replaced += redis_reply(backends->redis, places[i])->integer ||
                     redis_reply(backends->redis, places[i] + 1)->integer;
    return true;
}
