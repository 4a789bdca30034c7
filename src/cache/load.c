#include "cache/load.h"

#include "base/clock.h"
#include "cache/generation.h"
#include "cache/policy.h"
#include "cache/versions.h"
#include "entity/row.h"
#include "hmdp/entity/java_entry.h"
#include "redis/scripts.h"
#include "shm/counters.h"

#include <sodium.h>
#include <stdio.h>

/* What store.lua returns. */
#define STORE_REFUSED 0
#define STORE_HOT 2

/* About what Redis needs for a key besides its id and its value. */
#define KEY_BYTES 200

/* The most of lock_wait that counts towards an election's term. */
#define TERM_MOST_WAIT 500

#define SMALL_ROW (SELECT_MAX_BYTES / LOAD_MAX_IDS)

/*
 * Returns the expected size of a row. Until the first rows have been seen, a table with long
 * columns is assumed to have rows of the largest size.
 */
static size_t row_bytes(const struct health *health, const struct entity *entity)
{
    const struct table *table = entity->table;
    size_t bytes = health->sync_states[entity->index].row_bytes;
    return bytes ? bytes : table && table->has_long_rows ? ROW_MAX_BYTES : SMALL_ROW;
}

size_t load_room(const struct health *health, const struct entity *entity)
{
    return MAX(SELECT_MAX_BYTES / row_bytes(health, entity), 1);
}

size_t load_width(const struct health *health, const struct entity *entity)
{
    return config_loads_alone(entity->config) ? 1 : load_room(health, entity);
}

uint64_t load_election_key(const struct entity *entity, const struct table *table, const char *id)
{
    return hash_text(entity->space + table->output_hash, id);
}

bool load_has_allowance(const struct node *node, const struct entity *entity)
{
    return node_may_spend(node, entity->index, policy_allowance(entity->config), clock_steady());
}

/* An entity's allowance counts entries, and any other's counts bytes. */
static void spend(const struct load *load, size_t entries, size_t bytes)
{
    const struct entity *entity = load->batch->entity;
    node_spend(load->fetch.node, entity->index, policy_allowance(entity->config),
               entity_is_query(entity) ? bytes : entries, clock_steady());
}

void load_note_size(struct health *health, const struct entity *entity, size_t bytes)
{
    size_t before = row_bytes(health, entity);
    size_t after = MAX(MAX(bytes, SMALL_ROW), before - before / 4);
    if (bytes && after != before)
        health->sync_states[entity->index].row_bytes = after;
}

void load_add(struct load_batch *batch, const char *const *ids, size_t count)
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

/*
 * Returns the load's result if the entry in Redis settles it, or LOAD_PENDING if it needs a SELECT.
 */
static enum load_result judge(const struct load_batch *batch, const struct entry *entry,
                              enum verdict verdict)
{
    bool is_usable = entry_is_hit(entry) && verdict == VERDICT_CURRENT;
    switch (batch->purpose) {
    case LOAD_FOR_MISS:
        break;
    case LOAD_FOR_REBUILD:
        is_usable &= !entry_is_expired(entry_expiry(entry), clock_wall());
        break;
    case LOAD_FOR_REFRESH:
    case LOAD_FOR_KEEPING_PIN:
        if (!entry->is_hot)
            return batch->purpose == LOAD_FOR_REFRESH ? LOAD_NEEDLESS : LOAD_PENDING;
        if (!batch->entity->config->refresh_ahead)
            return LOAD_FOUND;
        is_usable &=
            !policy_is_near_expiry(batch->entity->config, entry->expires_at, clock_wall()) &&
            !entry_is_expired(entry->until, clock_wall());
        break;
    case LOAD_FOR_AUDIT:
        return is_usable ? LOAD_PENDING : LOAD_NEEDLESS;
    case LOAD_FOR_PIN:
        return LOAD_PENDING;
    }
    return is_usable ? LOAD_FOUND : LOAD_PENDING;
}

static bool keeps_rows(const struct load_batch *batch)
{
    return batch->purpose == LOAD_FOR_MISS || batch->purpose == LOAD_FOR_AUDIT;
}

static void on_locked(const redisReply *reply, void *argument)
{
    struct load *load = argument;
    load->holds_lock = reply && reply->type == REDIS_REPLY_STATUS;
    load->is_locked_out = reply && !load->holds_lock;
}

static void on_fetched(struct fetch *fetch, const redisReply *entries)
{
    struct load *load = CONTAINER_OF(fetch, struct load, fetch);
    struct load_batch *batch = load->batch;
    bool is_miss = batch->purpose == LOAD_FOR_MISS;
    /* If Redis is unusable, a miss goes on to MySQL for its reader. Any other load ends. */
    if (!entries || fetch->verdict == VERDICT_FOREIGN) {
        fetch->verdict = VERDICT_FOREIGN;
        load->result = is_miss ? LOAD_PENDING : entries ? LOAD_FOREIGN : LOAD_FAILED;
        return;
    }
    fetch_choose_entry(fetch, entries, &load->entry);
    load->is_new =
        is_miss && load->holds_lock && fetch->versions && load->entry.state == ENTRY_MISSING;
    load->ttl = fetch->ttl;
    load->result = judge(batch, &load->entry, fetch->verdict);
    /*
     * A miss that lost the lock waits for the winner's entry only if the checkpoint would let it
     * use that entry. Otherwise it selects without the lock.
     */
    bool goes_on = is_miss && (!load->is_locked_out || fetch->verdict != VERDICT_CURRENT);
    if (load->result == LOAD_PENDING && !load->holds_lock && !goes_on)
        load->result = load->is_locked_out ? LOAD_LOCKED : LOAD_FAILED;

    size_t bytes = load->entry.row.length;
    batch->largest = MAX(batch->largest, bytes);
    if (keeps_rows(batch) && bytes && batch->bytes >= SELECT_MAX_BYTES)
        load->result = LOAD_LEFT_OUT;
    if (keeps_rows(batch) && load->result != LOAD_LEFT_OUT)
        batch->bytes += bytes;
    else
        buf_free(&load->entry.row);
}

/* A load whose versions stay unknown is not cached anywhere. */
static bool name_versions(struct backends *backends, struct load_batch *batch,
                          const struct table *table)
{
    const char *ids[LOAD_MAX_IDS];
    struct versions *versions[LOAD_MAX_IDS];
    size_t count = 0;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (load->result == LOAD_PENDING && id_has_versions(table->config, load->id)) {
            ids[count] = load->id;
            versions[count++] = &load->versions;
        }
    }
    bool done = versions_name(backends, table, ids, versions, count);
    for (size_t i = 0; i < count; i++) {
        struct load *load = CONTAINER_OF(versions[i], struct load, versions);
        load->bypasses_redis |= !load->versions.output_hash;
        load->generation =
            generation_of(backends->node, backends->health, batch->entity, load->id, versions[i]);
        if (!load->versions.output_hash &&
            (batch->purpose != LOAD_FOR_MISS || backends_mysql_is_down(backends)))
            load->result = LOAD_FAILED;
    }
    return done;
}

/* The term has room for a SELECT that is as slow as the entity's recent ones. */
static void enter_elections(struct health *health, struct load_batch *batch)
{
    const struct entity *entity = batch->entity;
    int64_t now = clock_steady();
    int64_t term = MIN(entity->config->lock_wait, TERM_MOST_WAIT) +
                   2 * health->usage[entity->index].slow_load_time;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (load->result != LOAD_PENDING || load->skips_election)
            continue;
        load->ticket = elections_enter(
            &health->elections, load_election_key(entity, batch->table, load->id), now, term);
        load->is_running_here = !load->ticket;
        load->result = load->ticket ? LOAD_PENDING : LOAD_LOCKED;
    }
}

/* `select` is the number of the SELECT that has just ended. */
static void leave_elections(struct elections *elections, struct load_batch *batch, uint64_t select)
{
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (!load->ticket)
            continue;
        uint64_t key = load_election_key(batch->entity, batch->table, load->id);
        if (elections_leave(elections, key, load->ticket) && load->result == LOAD_UNSTORED)
            elections_share(elections, key, load->id, select,
                            load->entry.state == ENTRY_ROW ? buf_span(&load->entry.row) : SPAN(""));
        load->ticket = 0;
    }
}

bool load_lock(struct backends *backends, struct load_batch *batch)
{
    const struct entity *entity = batch->entity;
    struct redis *redis = backends->redis;
    unsigned char random[sizeof batch->token / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(batch->token, sizeof batch->token, random, sizeof random);
    char lock_ttl[24];
    snprintf(lock_ttl, sizeof lock_ttl, "%" PRId64, entity->config->lock_ttl);
    batch->bytes = batch->largest = 0;
    const struct table *table = batch->table = entity->table;
    enter_elections(backends->health, batch);
    bool is_named = name_versions(backends, batch, table);

    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct keys keys;
        if (load->result != LOAD_PENDING || load->bypasses_redis)
            continue;
        keys_for(&keys, entity->config, load->id);
        struct redis_line line =
            redis_line(redis, topology_owner(redis_topology(redis), keys.lock));
        if (batch->purpose == LOAD_FOR_MISS &&
            !fetch_is_allowed(backends->health, entity, line.primary, clock_steady()))
            continue;
        load->batch = batch;
        load->fetch = (struct fetch){backends->node,
                                     backends->health,
                                     entity,
                                     table,
                                     load->id,
                                     load->versions.output_hash ? &load->versions : NULL,
                                     policy_version_ttl(entity->config),
                                     .done = on_fetched};
        const char *words[] = {"SET", keys.lock, batch->token, "NX", "PX", lock_ttl};
        redis_send_words(redis, on_locked, load, line, words, COUNT_OF(words));
        fetch_start(&load->fetch, redis, line, &keys);
    }
    return backends_wait(backends) && is_named;
}

static bool select_counted(struct backends *backends, struct entity *entity, struct selected *rows,
                           size_t count)
{
    struct usage *usage = &backends->health->usage[entity->index];
    int64_t began = clock_micros();
    bool done = select_rows(backends->db, entity, rows, count);
    usage->loads += count;
    int64_t micros = clock_micros() - began;
    usage->load_micros += (uint64_t)micros;
    if (done)
        usage->slow_load_time = MAX(micros / 1000, usage->slow_load_time * 7 / 8);
    return done;
}

static bool select_pending(struct backends *backends, struct load_batch *batch)
{
    struct selected rows[LOAD_MAX_IDS];
    size_t count = 0;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++)
        if (load->result == LOAD_PENDING)
            rows[count++] = (struct selected){.id = load->id, .row = &load->entry.row};
    if (count && !select_counted(backends, batch->entity, rows, count)) {
        for (size_t i = 0;
             entity_is_query(batch->entity) && db_fault(backends->db) == DB_BUSY && i < count; i++)
            CONTAINER_OF(rows[i].row, struct load, entry.row)->result = LOAD_TOO_SLOW;
        return backends_mysql_failed(backends);
    }
    for (size_t i = 0; i < count; i++) {
        struct load *load = CONTAINER_OF(rows[i].row, struct load, entry.row);
        load->result = rows[i].found == SELECTED_TOO_LARGE  ? LOAD_TOO_LARGE
                       : rows[i].found == SELECTED_LEFT_OUT ? LOAD_LEFT_OUT
                                                            : LOAD_UNSTORED;
        batch->largest = MAX(batch->largest, load->entry.row.length);
        load->entry.state = rows[i].found == SELECTED_ROW ? ENTRY_ROW : ENTRY_NO_ROW;
        load->entry.expires_at = 0;
        load->entry.until = rows[i].until;
        load->entry.proof = load->fetch.proof;
        load->entry.versions = load->versions;
        load->ttl = policy_ttl(batch->entity->config, load->id, load->entry.state == ENTRY_ROW);
    }
    /* Absent rows count as small, or a flood of absent ids would be loaded one id at a time. */
    load_note_size(backends->health, batch->entity, MAX(batch->largest, count));
    return true;
}

bool load_select(struct backends *backends, struct load_batch *batch)
{
    struct elections *elections = &backends->health->elections;
    uint64_t number = ++elections->selects;
    bool done = select_pending(backends, batch);
    leave_elections(elections, batch, number);
    return done;
}

/* Charges the allowance, and returns false if a negative entry has to do without being stored. */
static bool is_allowed(const struct load_batch *batch, const struct load *load)
{
    if (load->is_new)
        spend(load, 1,
              strlen(load->id) + (1 + load->versions.count) * KEY_BYTES + load->entry.row.length);
    if (load->fetch.versions || load->entry.state != ENTRY_NO_ROW ||
        batch->purpose != LOAD_FOR_MISS)
        return true;
    bool has_room = load_has_allowance(load->fetch.node, batch->entity);
    if (has_room)
        spend(load, 1, 0);
    return has_room;
}

static size_t queue_store(struct backends *backends, const struct load_batch *batch,
                          struct load *load, const struct keys *keys)
{
    const struct entity_config *config = batch->entity->config;
    uint32_t random = randombytes_random();
    int64_t ttl = is_allowed(batch, load) ? load->ttl : 0;
    int64_t hot_ttl =
        batch->ttl ? batch->ttl : policy_jitter(config->hot_ttl, config->jitter, random);
    load->entry.expires_at = clock_wall() + hot_ttl;
    uint64_t epoch = load->fetch.epoch.number;
    struct buf value = {0};
    entry_write(&value, load->fetch.table, load->id, &load->entry, epoch);
    struct trailer trailer =
        id_is_shared(config, load->id) ? java_entry_trailer(epoch) : (struct trailer){""};
    const struct topology *topology = redis_topology(backends->redis);
    struct key lease = lease_key(config, topology, load->fetch.spot.primary);
    bool pins = batch->purpose == LOAD_FOR_PIN || batch->purpose == LOAD_FOR_KEEPING_PIN;
    bool skips_lease = topology->is_cluster && !config_is_shared(config);
    size_t place = redis_queue(
        backends->redis, keys->lock, "EVALSHA %s %d %s %s %s %s %s %llu %b %s %lld %lld %lld %s",
        script_store.sha, topology->is_cluster ? 3 : 4, keys->lock, keys->plain, keys->hot,
        skips_lease ? keys->lock : lease.text, batch->token, (unsigned long long)epoch,
        buf_text(&value), value.length, trailer.text,
        (long long)policy_jitter(ttl, config->jitter, random), (long long)load->entry.expires_at,
        (long long)policy_promoted_ttl(config, random), pins ? "pin" : "keep");
    buf_free(&value);
    return place;
}

/*
 * A SELECT that finds the table altered describes it again. Its rows may then have another output
 * hash than the one that the lease was judged with, and must not be stored.
 */
static bool may_store(const struct load_batch *batch, const struct load *load)
{
    const struct table *table = batch->entity->table;
    return load->holds_lock && load->result == LOAD_UNSTORED &&
           load->fetch.verdict != VERDICT_FOREIGN && (!load->fetch.versions || load->fetch.proof) &&
           load->fetch.table->output_hash == table->output_hash;
}

bool load_store(struct backends *backends, struct load_batch *batch)
{
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct keys keys;
        if (!load->holds_lock)
            continue;
        keys_for(&keys, batch->entity->config, load->id);
        load->holds_lock = may_store(batch, load) && !backends->health->server_bypass;
        if (load->holds_lock)
            load->place = queue_store(backends, batch, load, &keys);
        else
            redis_queue(backends->redis, keys.lock, "EVALSHA %s 1 %s %s", script_unlock.sha,
                        keys.lock, batch->token);
    }
    bool healthy = backends_wait(backends);

    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (!keeps_rows(batch))
            buf_free(&load->entry.row);
        if (!load->holds_lock)
            continue;
        load->holds_lock = false;
        const redisReply *reply = redis_reply(backends->redis, load->place);
        if (reply)
            load->result = reply->integer == STORE_REFUSED ? LOAD_REFUSED : LOAD_STORED;
        load->entry.is_hot = reply && reply->integer == STORE_HOT;
        if (!load->entry.is_hot)
            load->entry.expires_at = 0;
    }
    return healthy;
}

/* Locks, selects and stores as many of the pending or left-out loads as load_width allows. */
static bool run_steps(struct backends *backends, struct load_batch *batch, bool *has_more)
{
    size_t room = load_width(backends->health, batch->entity);
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++)
        if (load->result == LOAD_PENDING || load->result == LOAD_LEFT_OUT)
            load->result = room && room-- ? LOAD_PENDING : LOAD_LEFT_OUT;
    bool locked = load_lock(backends, batch);
    bool selected = load_select(backends, batch);
    bool stored = load_store(backends, batch);
    *has_more = false;
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++)
        *has_more |= selected && load->result == LOAD_LEFT_OUT && !keeps_rows(batch);
    return locked && selected && stored;
}

static void count_rebuild(enum load_result result)
{
    if (result == LOAD_STORED)
        counter_add(COUNT_REBUILDS_DONE, 1);
    else if (result == LOAD_REFUSED)
        counter_add(COUNT_REBUILDS_REFUSED, 1);
    else if (result == LOAD_FAILED || result == LOAD_TOO_SLOW || result == LOAD_TOO_LARGE ||
             result == LOAD_UNSTORED)
        counter_add(COUNT_REBUILDS_FAILED, 1);
}

bool load_rows(struct backends *backends, struct load_batch *batch)
{
    if (!batch->count)
        return true;
    enum bypass_reason bypass =
        batch->purpose == LOAD_FOR_MISS ? BYPASS_NONE : backends->health->server_bypass;
    bool healthy = backends_need_mysql(backends) &&
                   (!bypass || failure(&backends->error, "%s", bypass_explain(bypass))) &&
                   backends_describe(backends, batch->entity);
    for (bool has_more = healthy; has_more;)
        healthy &= run_steps(backends, batch, &has_more);
    for (struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        if (load->result == LOAD_PENDING || (load->result == LOAD_LEFT_OUT && !keeps_rows(batch)))
            load->result = LOAD_FAILED;
        if (!keeps_rows(batch) && batch->purpose != LOAD_FOR_PIN)
            count_rebuild(load->result);
    }
    return healthy;
}
