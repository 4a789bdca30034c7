#include "cache/load.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "redis/keys.h"
#include "redis/scripts.h"

#include <sodium.h>

enum {
    STORE_REFUSED,
    STORE_PLAIN,
    STORE_HOT
}; /* what store.lua returns */

struct attempt {
    struct stores *stores;
    struct entity *entity;
    struct load_plan plan;
    struct load *loads;
    size_t count;
    char token[33];
    struct step {
        bool needs_row;
        bool holds_lock;
        bool is_storing;
        size_t place; /* of its reply in the Redis batch */
    } steps[LOAD_MAX_IDS];
};

static bool is_content(const struct attempt *attempt, const struct entry *entry)
{
    if (attempt->plan.purpose == LOAD_PIN || !entry_answers(entry))
        return false;
    return attempt->plan.purpose == LOAD_MISS || !entry_is_expired(entry->expires_at, clock_wall());
}

/* Step 1: take each lock, and look at the entry again, since someone may just have filled it. */
static bool lock_and_look(struct attempt *attempt)
{
    const struct entity_config *config = attempt->entity->config;
    struct redis *redis = attempt->stores->redis;
    bool is_miss = attempt->plan.purpose == LOAD_MISS;
    uint64_t trust = health_trust(attempt->stores->health);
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
        struct step *step = &attempt->steps[i];
        if (load->bypasses_redis || !healthy) {
            /* A reader needs its row with or without Redis; nobody else does. */
            step->needs_row = is_miss;
            continue;
        }
        step->holds_lock = redis_reply(redis, step->place)->type == REDIS_REPLY_STATUS;
        policy_choose_entry(&load->entry, attempt->entity->table, load->id,
                            redis_reply(redis, step->place + 1));
        if (is_content(attempt, &load->entry) &&
            (!is_miss || trust == health_trust(attempt->stores->health)))
            load->result = LOAD_FOUND;
        else if (step->holds_lock)
            step->needs_row = true;
        else
            load->result = LOAD_LOCKED;
    }
    return healthy;
}

/* Step 2: one SELECT. It comes after the locks, so any write that it misses will destroy them. */
static bool select_needed(struct attempt *attempt)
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
        attempt->stores->redis, keys->lock, "EVALSHA %s 3 %s %s %s %s %b %lld %lld %s %s %s",
        script_store.sha, keys->lock, keys->plain, keys->hot, attempt->token, row.data, row.length,
        (long long)policy_jitter(ttl, config->jitter, random), (long long)load->entry.expires_at,
        attempt->plan.purpose == LOAD_PIN ? "pin" : "no", KEYS_CHANNEL, keys->notice);
}

/* Step 3: store what was selected, which also unlocks, and release the other locks. */
static bool store_or_unlock(struct attempt *attempt)
{
    struct redis *redis = attempt->stores->redis;
    for (size_t i = 0; i < attempt->count; i++) {
        struct load *load = &attempt->loads[i];
        struct step *step = &attempt->steps[i];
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
        if (!reply || reply->integer != STORE_HOT)
            load->entry.expires_at = 0;
    }
    return healthy;
}

bool load_rows(struct stores *stores, struct entity *entity, struct load_plan plan,
               struct load *loads, size_t count)
{
    assert(count <= LOAD_MAX_IDS);
    for (size_t i = 0; i < count; i++)
        loads[i].result = LOAD_FAILED;
    if (stores_must_spare(stores, FAULT_MYSQL) ||
        (plan.purpose != LOAD_MISS && stores_must_spare(stores, FAULT_REDIS)))
        return failure(&stores->error, "Redis or MySQL is away");
    if (!stores_describe(stores, entity))
        return false;

    struct attempt attempt = {stores, entity, plan, loads, .count = count};
    unsigned char random[sizeof attempt.token / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(attempt.token, sizeof attempt.token, random, sizeof random);

    bool locked = lock_and_look(&attempt);
    bool selected = select_needed(&attempt);
    return store_or_unlock(&attempt) && locked && selected;
}
