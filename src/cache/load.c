#include "cache/load.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "redis/scripts.h"
#include "shm/counters.h"

#include <sodium.h>

/* What store.lua returns. */
#define STORE_REFUSED 0
#define STORE_HOT 2

void load_add(struct load_batch *batch, const int64_t *ids, size_t count)
{
    assert(batch->count + count <= LOAD_MAX_IDS);
    for (size_t i = 0; i < count; i++)
        batch->loads[batch->count++] = (struct load){.id = ids[i]};
}

void load_clear(struct load_batch *batch)
{
    while (batch->count)
        buf_free(&batch->loads[--batch->count].entry.row);
}

/* Decides from the entry in Redis whether a load is over, or still LOAD_PENDING. */
static enum load_result judge(const struct load_batch *batch, const struct entry *entry)
{
    bool is_good = entry_answers(entry);
    switch (batch->purpose) {
    case LOAD_FOR_MISS:
        break;
    case LOAD_FOR_REBUILD:
        is_good &= !entry_is_expired(entry->expires_at, clock_wall());
        break;
    case LOAD_FOR_REFRESH:
        if (!entry->is_hot)
            return LOAD_NEEDLESS;
        is_good &= !policy_is_near_expiry(batch->entity->config, entry->expires_at, clock_wall());
        break;
    case LOAD_FOR_AUDIT:
        return is_good ? LOAD_PENDING : LOAD_NEEDLESS;
    case LOAD_FOR_PIN:
        return LOAD_PENDING;
    }
    return is_good ? LOAD_FOUND : LOAD_PENDING;
}

bool load_lock(struct backends *backends, struct load_batch *batch)
{
    const struct entity_config *config = batch->entity->config;
    struct redis *redis = backends->redis;
    bool is_miss = batch->purpose == LOAD_FOR_MISS;
    uint64_t trust = health_trust(backends->health);
    unsigned char random[sizeof batch->token / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(batch->token, sizeof batch->token, random, sizeof random);

    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct keys keys;
        load->bypasses_redis |= is_miss && !trust;
        if (load->bypasses_redis)
            continue;
        keys_for(&keys, config, load->id);
        load->place = redis_queue(redis, keys.lock, "SET %s %s NX PX %lld", keys.lock, batch->token,
                                  (long long)config->lock_ttl);
        redis_queue(redis, keys.hot, "MGET %s %s", keys.hot, keys.plain);
    }
    bool healthy = backends_wait(backends);

    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (load->bypasses_redis || !healthy) {
            /* A reader needs its row with or without Redis; nobody else does. */
            load->result = is_miss ? LOAD_PENDING : LOAD_FAILED;
            continue;
        }
        load->holds_lock = redis_reply(redis, load->place)->type == REDIS_REPLY_STATUS;
        policy_choose_entry(&load->entry, batch->entity->table, load->id,
                            redis_reply(redis, load->place + 1));
        if (!is_miss || trust == health_trust(backends->health))
            load->result = judge(batch, &load->entry);
        if (load->result == LOAD_PENDING && !load->holds_lock)
            load->result = LOAD_LOCKED;
    }
    return healthy;
}

bool load_select(struct backends *backends, struct load_batch *batch)
{
    struct selected rows[LOAD_MAX_IDS];
    size_t count = 0;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++)
        if (load->result == LOAD_PENDING)
            rows[count++] = (struct selected){.id = load->id, .row = &load->entry.row};
    if (count && !select_rows(backends->db, batch->entity, rows, count))
        return backends_mysql_failed(backends);
    for (size_t i = 0; i < count; i++) {
        struct load *load = CONTAINER_OF(rows[i].row, struct load, entry.row);
        load->result = rows[i].found == SELECTED_TOO_LARGE ? LOAD_TOO_LARGE : LOAD_UNSTORED;
        load->entry.state = rows[i].found == SELECTED_ROW ? ENTRY_ROW : ENTRY_NO_ROW;
        load->entry.expires_at = 0;
    }
    return true;
}

/* The budget renews after a marker's longest life, so at most two budgets' markers are alive. */
static bool may_store_null_marker(struct node *node, const struct entity *entity)
{
    int64_t life = policy_jitter(entity->config->null_ttl, entity->config->jitter, UINT32_MAX);
    return node_take_null_marker(node, entity->index, (uint64_t)(clock_steady() / life));
}

static size_t queue_store(struct backends *backends, const struct load_batch *batch,
                          struct load *load, const struct keys *keys)
{
    const struct entity_config *config = batch->entity->config;
    uint32_t random = randombytes_random();
    int64_t ttl = load->entry.state == ENTRY_ROW ? config->ttl : config->null_ttl;
    if (load->entry.state == ENTRY_NO_ROW && batch->purpose == LOAD_FOR_MISS &&
        !may_store_null_marker(backends->node, batch->entity))
        ttl = 0;
    int64_t life =
        batch->life ? batch->life : policy_jitter(config->hot_ttl, config->jitter, random);
    load->entry.expires_at = clock_wall() + life;
    struct span row = buf_span(&load->entry.row);
    return redis_queue(backends->redis, keys->lock, SCRIPT_FORMAT " %s %b %lld %lld %lld %s",
                       SCRIPT_VALUES(script_store, *keys), batch->token, row.data, row.length,
                       (long long)policy_jitter(ttl, config->jitter, random),
                       (long long)load->entry.expires_at,
                       (long long)policy_promoted_life(config, random),
                       batch->purpose == LOAD_FOR_PIN ? "pin" : "keep");
}

bool load_store(struct backends *backends, struct load_batch *batch)
{
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct keys keys;
        if (!load->holds_lock)
            continue;
        keys_for(&keys, batch->entity->config, load->id);
        if (load->result == LOAD_UNSTORED)
            load->place = queue_store(backends, batch, load, &keys);
        else
            redis_queue(backends->redis, keys.lock, "EVALSHA %s 1 %s %s", script_unlock.sha,
                        keys.lock, batch->token);
    }
    bool healthy = backends_wait(backends);

    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (!load->holds_lock || load->result != LOAD_UNSTORED)
            continue;
        const redisReply *reply = redis_reply(backends->redis, load->place);
        if (reply)
            load->result = reply->integer == STORE_REFUSED ? LOAD_REFUSED : LOAD_STORED;
        load->entry.is_hot = reply && reply->integer == STORE_HOT;
        if (!load->entry.is_hot)
            load->entry.expires_at = 0;
    }
    return healthy;
}

static bool run_steps(struct backends *backends, struct load_batch *batch)
{
    if (backends_breaker_is_open(backends, FAULT_MYSQL) ||
        (batch->purpose != LOAD_FOR_MISS && backends_breaker_is_open(backends, FAULT_REDIS)))
        return failure(&backends->error, "Redis or MySQL is away");
    if (!backends_describe(backends, batch->entity))
        return false;
    bool locked = load_lock(backends, batch);
    bool selected = load_select(backends, batch);
    return load_store(backends, batch) && locked && selected;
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

bool load_rows(struct backends *backends, struct load_batch *batch)
{
    bool healthy = !batch->count || run_steps(backends, batch);
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (load->result == LOAD_PENDING)
            load->result = LOAD_FAILED;
        if (batch->purpose == LOAD_FOR_REBUILD || batch->purpose == LOAD_FOR_REFRESH)
            count_rebuild(load->result);
    }
    return healthy;
}
