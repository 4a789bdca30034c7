#include "cache/load.h"

#include "base/clock.h"
#include "base/counters.h"
#include "cache/policy.h"
#include "redis/keys.h"
#include "redis/scripts.h"

#include <sodium.h>

enum {
    STORE_REFUSED,
    STORE_PLAIN,
    STORE_HOT
}; /* what store.lua returns */

/* What it means that the entry is as it is: LOAD_FAILED if a row has to be selected. */
static enum load_result judge(const struct attempt *attempt, const struct entry *entry)
{
    bool is_good = entry_answers(entry);
    switch (attempt->plan.purpose) {
    case LOAD_MISS:
        break;
    case LOAD_REBUILD:
        is_good &= !entry_is_expired(entry->expires_at, clock_wall());
        break;
    case LOAD_REFRESH:
        if (!entry->is_hot)
            return LOAD_NEEDLESS;
        is_good &= !policy_is_near_expiry(attempt->entity->config, entry->expires_at, clock_wall());
        break;
    case LOAD_AUDIT:
        return is_good ? LOAD_FAILED : LOAD_NEEDLESS;
    case LOAD_PIN:
        return LOAD_FAILED;
    }
    return is_good ? LOAD_FOUND : LOAD_FAILED;
}

bool load_lock(struct attempt *attempt)
{
    const struct entity_config *config = attempt->entity->config;
    struct redis *redis = attempt->stores->redis;
    bool is_miss = attempt->plan.purpose == LOAD_MISS;
    uint64_t trust = health_trust(attempt->stores->health);
    unsigned char random[sizeof attempt->token / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(attempt->token, sizeof attempt->token, random, sizeof random);

    for (size_t i = 0; i < attempt->count; i++) {
        struct keys keys;
        attempt->loads[i].bypasses_redis |= is_miss && !trust;
        if (attempt->loads[i].bypasses_redis)
            continue;
        keys_for(&keys, config, attempt->loads[i].id);
        attempt->steps[i].place = redis_queue(redis, keys.lock, "SET %s %s NX PX %lld", keys.lock,
                                              attempt->token, (long long)config->lock_ttl);
        redis_queue(redis, keys.hot, "MGET %s %s", keys.hot, keys.plain);
    }
    bool healthy = stores_wait(attempt->stores);

    for (size_t i = 0; i < attempt->count; i++) {
        struct load *load = &attempt->loads[i];
        struct load_step *step = &attempt->steps[i];
        if (load->bypasses_redis || !healthy) {
            /* A reader needs its row with or without Redis; nobody else does. */
            step->needs_row = is_miss;
            continue;
        }
        step->holds_lock = redis_reply(redis, step->place)->type == REDIS_REPLY_STATUS;
        policy_choose_entry(&load->entry, attempt->entity->table, load->id,
                            redis_reply(redis, step->place + 1));
        if (!is_miss || trust == health_trust(attempt->stores->health))
            load->result = judge(attempt, &load->entry);
        if (load->result == LOAD_FAILED && !step->holds_lock)
            load->result = LOAD_LOCKED;
        step->needs_row = load->result == LOAD_FAILED;
    }
    return healthy;
}

bool load_select(struct attempt *attempt)
{
    struct selected rows[LOAD_MAX_IDS];
    struct load *loads[LOAD_MAX_IDS];
    size_t count = 0;
    for (size_t i = 0; i < attempt->count; i++) {
        if (!attempt->steps[i].needs_row)
            continue;
        loads[count] = &attempt->loads[i];
        rows[count] = (struct selected){.id = loads[count]->id, .row = &loads[count]->entry.row};
        count++;
    }
    if (count && !select_rows(attempt->stores->db, attempt->entity, rows, count))
        return stores_mysql_failed(attempt->stores);
    for (size_t i = 0; i < count; i++) {
        loads[i]->result = rows[i].found == SELECTED_TOO_LARGE ? LOAD_TOO_LARGE : LOAD_UNSTORED;
        loads[i]->entry.state = rows[i].found == SELECTED_ROW ? ENTRY_ROW : ENTRY_NO_ROW;
        loads[i]->entry.expires_at = 0;
    }
    return true;
}

static size_t queue_store(struct attempt *attempt, struct load *load, const struct keys *keys)
{
    const struct entity_config *config = attempt->entity->config;
    uint32_t random = randombytes_random();
    int64_t ttl = load->entry.state == ENTRY_ROW ? config->ttl : config->null_ttl;
    if (load->entry.state == ENTRY_NO_ROW && attempt->plan.purpose == LOAD_MISS &&
        !node_take_null_marker(attempt->stores->node, attempt->entity, clock_steady()))
        ttl = 0;
    int64_t life = attempt->plan.life;
    load->entry.expires_at =
        clock_wall() + (life ? life : policy_jitter(config->hot_ttl, config->jitter, random));
    struct span row = buf_span(&load->entry.row);
    return redis_queue(
        attempt->stores->redis, keys->lock, "EVALSHA %s 3 %s %s %s %s %b %lld %lld %lld %s %s %s",
        script_store.sha, keys->lock, keys->plain, keys->hot, attempt->token, row.data, row.length,
        (long long)policy_jitter(ttl, config->jitter, random), (long long)load->entry.expires_at,
        (long long)policy_promoted_life(config, random),
        attempt->plan.purpose == LOAD_PIN ? "pin" : "no", KEYS_CHANNEL, keys->notice);
}

bool load_store(struct attempt *attempt)
{
    struct redis *redis = attempt->stores->redis;
    for (size_t i = 0; i < attempt->count; i++) {
        struct load *load = &attempt->loads[i];
        struct load_step *step = &attempt->steps[i];
        struct keys keys;
        if (!step->holds_lock)
            continue;
        keys_for(&keys, attempt->entity->config, load->id);
        step->is_storing = load->result == LOAD_UNSTORED;
        if (step->is_storing)
            step->place = queue_store(attempt, load, &keys);
        else
            redis_queue(redis, keys.lock, "EVALSHA %s 1 %s %s", script_unlock.sha, keys.lock,
                        attempt->token);
    }
    bool healthy = stores_wait(attempt->stores);

    for (size_t i = 0; i < attempt->count; i++) {
        struct load *load = &attempt->loads[i];
        if (!attempt->steps[i].is_storing)
            continue;
        const redisReply *reply = redis_reply(redis, attempt->steps[i].place);
        if (reply)
            load->result = reply->integer == STORE_REFUSED ? LOAD_REFUSED : LOAD_STORED;
        load->entry.is_hot = reply && reply->integer == STORE_HOT;
        if (!load->entry.is_hot)
            load->entry.expires_at = 0;
    }
    return healthy;
}

static bool run(struct attempt *attempt)
{
    struct stores *stores = attempt->stores;
    if (stores_must_spare(stores, FAULT_MYSQL) ||
        (attempt->plan.purpose != LOAD_MISS && stores_must_spare(stores, FAULT_REDIS)))
        return failure(&stores->error, "Redis or MySQL is away");
    if (!stores_describe(stores, attempt->entity))
        return false;
    bool locked = load_lock(attempt);
    bool selected = load_select(attempt);
    return load_store(attempt) && locked && selected;
}

static void count_rebuild(enum load_result result)
{
    if (result == LOAD_STORED)
        counter_add(COUNT_REBUILDS_DONE, 1);
    else if (result == LOAD_REFUSED)
        counter_add(COUNT_REBUILDS_REFUSED, 1);
    else if (result == LOAD_FAILED || result == LOAD_TOO_LARGE || result == LOAD_UNSTORED)
        counter_add(COUNT_REBUILDS_FAILED, 1);
}

bool load_rows(struct stores *stores, struct entity *entity, struct load_plan plan,
               struct load *loads, size_t count)
{
    assert(count <= LOAD_MAX_IDS);
    for (size_t i = 0; i < count; i++)
        loads[i].result = LOAD_FAILED;
    bool healthy = run(&(struct attempt){stores, entity, plan, loads, .count = count});
    if (plan.purpose == LOAD_REBUILD || plan.purpose == LOAD_REFRESH)
        for (size_t i = 0; i < count; i++)
            count_rebuild(loads[i].result);
    return healthy;
}
