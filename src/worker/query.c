/*
 * A read that the local cache cannot answer joins a flight: one trip for one id, shared by all of
 * this worker's readers of it. The steps of a flight stand below in their order.
 *
 *   query_by_id -> fetch -> on_fetched -> hot: answer at once, and rebuild if it has expired
 *                    ^                 -> plain entry or null marker: answer
 *                    |                 -> neither: load -> on_loaded -> answer
 *                    +---------------- on_pause_over <------+ someone else holds the lock
 */
#include "worker/query.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "redis/scripts.h"
#include "shm/counters.h"

#include <sodium.h>
#include <xxhash.h>

/* Large rows on their way from Redis may take four times what one load may. */
#define LARGE_SHARES (4 * LOAD_MAX_IDS)

struct flight {
    struct miss miss; /* has the entity and the id */
    struct worker *worker;
    struct local_stamp stamp;  /* from when the flight, or its latest try, began */
    const struct table *table; /* the entity's when the flight began */
    struct fetch fetch;
    size_t share; /* of the worker's room for large rows */
    TAILQ_ENTRY(flight) held_back;
    int64_t waiting_since; /* when its first reader came */
    struct event *pause;
    TAILQ_HEAD(, reader) readers;
    LIST_ENTRY(flight) bucket;
    char id[];
};

static void fetch(struct flight *flight);
static void on_fetched(struct fetch *fetched, const redisReply *entries);
static void load(struct flight *flight, bool bypasses_redis);
static void on_loaded(struct miss *miss, const struct load *load);
static void on_pause_over(evutil_socket_t none, short what, void *argument);

static struct flights *bucket_of(struct worker *worker, const char *id)
{
    return &worker->flights[XXH3_64bits(id, strlen(id)) % FLIGHT_BUCKETS];
}

static struct ring_key key_of(const struct entity *entity, const char *id)
{
    return (struct ring_key){entity->space, span_of(id)};
}

static struct flight *newest_flight(struct worker *worker, const struct entity *entity,
                                    const char *id)
{
    struct flight *flight = NULL;
    LIST_FOREACH(flight, bucket_of(worker, id), bucket)
        if (flight->miss.entity == entity && strcmp(flight->id, id) == 0)
            break;
    return flight;
}

static void flight_free(struct flight *flight)
{
    LIST_REMOVE(flight, bucket);
    if (flight->pause)
        event_free(flight->pause);
    free(flight);
}

/* The shape counts too, since a worker learns of a new one a moment after the keeper. */
uint64_t query_generation(const struct worker *worker, const struct entity *entity, const char *id)
{
    const struct table *table = entity->table;
    return node_generation(worker->node, entity->space, id) +
           worker->health->sync_states[entity->index].generation + (table ? table->output_hash : 0);
}

/* A row is right as of its SELECT, and while its generation stands, as far as the feed has got. */
static bool may_be_stale(const struct worker *worker, const struct entity *entity,
                         const struct local_stamp *stamp, int64_t now)
{
    int64_t followed_at = worker->health->sync_states[entity->index].followed_at;
    return now - MAX(stamp->valid_at, followed_at) > worker->health->max_lag;
}

bool query_is_current(const struct worker *worker, const struct entity *entity,
                      const struct local_stamp *stamp, uint64_t generation, int64_t now)
{
    int64_t followed_at = worker->health->sync_states[entity->index].followed_at;
    return stamp->generation == generation &&
           now - stamp->taken_at < worker->config->local.max_age &&
           now - MAX(stamp->taken_at, followed_at) < SYNC_UNCONFIRMED_TTL &&
           (!may_be_stale(worker, entity, stamp, now) ||
            health_is_open(worker->health, BREAKER_MYSQL));
}

/* Logical expiry: an expired hot entry is still the answer, and is rebuilt in the background. */
static struct read_result result_with(struct worker *worker, struct entity *entity, const char *id,
                                      struct span row, const struct local_stamp *stamp,
                                      enum source source, int64_t now)
{
    if (stamp->is_too_large)
        return (struct read_result){.kind = READ_TOO_LARGE};
    bool is_cached = source != SOURCE_LOADED;
    int64_t ttl = stamp->taken_at + worker->config->local.max_age - now;
    if (stamp->expires_at) {
        int64_t wall = clock_wall();
        ttl = MIN(ttl, MAX(stamp->expires_at, wall) - wall);
        if (is_cached && entry_is_expired(stamp->expires_at, wall)) {
            rebuilder_request(worker->rebuilder, entity, id, REBUILD_EXPIRED);
            source = SOURCE_EXPIRED;
        }
    }
    return (struct read_result){row.length ? READ_ROW : READ_NO_ROW,
                                source,
                                row,
                                health_doubts_server(worker->health) ||
                                    (is_cached && may_be_stale(worker, entity, stamp, now)),
                                stamp->hash,
                                stamp->generation,
                                ttl > 0 ? now + ttl : 0};
}

static void tell(struct reader *reader, struct read_result result)
{
    static const enum counter counters[] = {[SOURCE_LOCAL] = COUNT_READS_LOCAL,
                                            [SOURCE_REDIS] = COUNT_READS_REDIS,
                                            [SOURCE_EXPIRED] = COUNT_READS_STALE,
                                            [SOURCE_LAST_COPY] = COUNT_READS_STALE,
                                            [SOURCE_LOADED] = COUNT_READS_LOADED};
    counter_add(result.kind <= READ_NO_ROW ? counters[result.source] : COUNT_READS_FAILED, 1);
    reader->done(reader, &result);
}

/* Only reads that find a row count: an id that does not exist is never promoted. */
static void count_read(struct worker *worker, const struct entity *entity, const char *id,
                       struct span row, int64_t now)
{
    if (row.length && entity->config->hot_rate)
        node_count_read(worker->node, entity->index, id, entity->config->hot_rate, now);
}

static void land(struct flight *flight, struct read_result result)
{
    int64_t now = clock_steady();
    for (struct reader *reader; (reader = TAILQ_FIRST(&flight->readers));) {
        TAILQ_REMOVE(&flight->readers, reader, queue);
        count_read(flight->worker, flight->miss.entity, flight->miss.id, result.row, now);
        tell(reader, result);
    }
    flight_free(flight);
}

/* Answers the readers. The copy bears the generation from before the fetch, so a write voids it. */
static void land_with(struct flight *flight, const struct entry *entry, enum source source,
                      bool keeps_copy)
{
    struct entity *entity = flight->miss.entity;
    const char *id = flight->miss.id;
    struct span row = entry->state == ENTRY_ROW ? buf_span(&entry->row) : SPAN("");
    struct local_stamp *stamp = &flight->stamp;
    stamp->valid_at = source == SOURCE_LOADED ? stamp->taken_at : SYNC_NEVER;
    stamp->expires_at = entry->expires_at;
    /* A list that waits for its triggers is not cached at all. */
    keeps_copy &= flight->worker->health->sync_states[entity->index].bypass != BYPASS_LIST_TRIGGERS;
    /* The row may not have the stamp's shape, which is current again once an ALTER is undone. */
    keeps_copy &= entity->table == flight->table;
    if (keeps_copy)
        local_put(flight->worker->local, key_of(entity, id), stamp, row);
    struct read_result result =
        result_with(flight->worker, entity, id, row, stamp, source, clock_steady());
    result.lasts_until = keeps_copy ? result.lasts_until : 0;
    land(flight, result);
}

static struct local_stamp stamp_of(uint64_t generation, int64_t now)
{
    return (struct local_stamp){generation, now, .valid_at = now};
}

void query_by_id(struct worker *worker, struct entity *entity, const char *id,
                 struct reader *reader)
{
    const struct table *table = entity->table;
    uint64_t generation = query_generation(worker, entity, id);
    int64_t now = clock_steady();

    struct local_stamp stamp;
    struct span row;
    if (local_get(worker->local, key_of(entity, id), &worker->copy, &stamp, &row) &&
        query_is_current(worker, entity, &stamp, generation, now)) {
        count_read(worker, entity, id, row, now);
        tell(reader, result_with(worker, entity, id, row, &stamp, SOURCE_LOCAL, now));
        return;
    }

    struct flight *flight = newest_flight(worker, entity, id);
    if (flight && query_is_current(worker, entity, &flight->stamp, generation, now)) {
        TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
        return;
    }

    flight = must_have(malloc(sizeof *flight + strlen(id) + 1));
    *flight = (struct flight){.miss = {entity, flight->id, reader->is_part, .done = on_loaded},
                              .worker = worker,
                              .stamp = stamp_of(generation, now),
                              .table = table,
                              .waiting_since = now};
    memcpy(flight->id, id, strlen(id) + 1);
    TAILQ_INIT(&flight->readers);
    TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
    LIST_INSERT_HEAD(bucket_of(worker, id), flight, bucket);
    fetch(flight);
}

/* Asks Redis, unless it must not be asked. Large rows take turns, or they would stall it. */
static void fetch(struct flight *flight)
{
    struct worker *worker = flight->worker;
    const struct entity *entity = flight->miss.entity;
    struct keys keys;
    keys_for(&keys, entity->config, flight->miss.id);
    size_t primary = topology_owner(redis_topology(worker->redis), keys.hot);
    if (!fetch_is_allowed(worker->health, entity, primary, clock_steady())) {
        load(flight, true);
        return;
    }
    size_t room = load_room(worker->health, entity);
    flight->share = room < LOAD_MAX_IDS ? LOAD_MAX_IDS / room : 0;
    if (flight->share && worker->large_share >= LARGE_SHARES) {
        TAILQ_INSERT_TAIL(&worker->held_back, flight, held_back);
        return;
    }
    worker->large_share += flight->share;
    flight->fetch = (struct fetch){worker->node,  worker->health,  entity,
                                   entity->table, flight->miss.id, .done = on_fetched};
    fetch_start(&flight->fetch, worker->redis, redis_line(worker->redis, primary), &keys);
}

static void let_others_fetch(struct worker *worker, size_t share)
{
    worker->large_share -= share;
    for (struct flight *next;
         worker->large_share < LARGE_SHARES && (next = TAILQ_FIRST(&worker->held_back));) {
        TAILQ_REMOVE(&worker->held_back, next, held_back);
        fetch(next);
    }
}

/* A renewal's reply is ignored. A failure shows again in the next command that matters. */
static void on_renewed(UNUSED const redisReply *reply, UNUSED void *argument)
{
}

/* Offers an id that Redis has answered to the audit, and renews its entry for renew_on_read. */
static void follow_up_hit(struct flight *flight, const struct entry *entry)
{
    const struct entity *entity = flight->miss.entity;
    const struct entity_config *config = entity->config;
    node_sight(flight->worker->node, entity->index, SIGHTING_FETCHED, flight->miss.id);
    if (!config->renew_on_read || entry->is_hot || entry->state != ENTRY_ROW)
        return;
    struct keys keys;
    keys_for(&keys, config, flight->miss.id);
    redis_send(flight->worker->redis, on_renewed, NULL, keys.plain, "EVALSHA %s 1 %s %lld %lld",
               script_renew.sha, keys.plain, (long long)config->ttl / 2,
               (long long)policy_jitter(config->ttl, config->jitter, randombytes_random()));
}

/* The hot-key dispatch: a hot entry decides, then a plain one, and anything else is loaded. */
static void on_fetched(struct fetch *fetched, const redisReply *entries)
{
    struct flight *flight = CONTAINER_OF(fetched, struct flight, fetch);
    struct entry *entry = &flight->worker->entry;
    let_others_fetch(flight->worker, flight->share);
    if (!entries || fetched->verdict != VERDICT_CURRENT) {
        load(flight, !entries || fetched->verdict == VERDICT_FOREIGN);
        return;
    }
    policy_choose_entry(entry, fetched->table, flight->miss.id, entries);
    load_note_size(flight->worker->health, fetched->entity,
                   entry->state == ENTRY_ROW ? entry->row.length : 0);
    if (!entry_is_hit(entry)) {
        load(flight, false);
        return;
    }
    follow_up_hit(flight, entry);
    land_with(flight, entry, SOURCE_REDIS, true);
}

/*
 * With both backends away, the last local copy is better than nothing, unless it was revoked. An
 * old "not found" is not, but an empty list is an answer like any other.
 */
static void land_without_mysql(struct flight *flight, enum read_outcome refusal)
{
    struct worker *worker = flight->worker;
    const struct entity *entity = flight->miss.entity;
    struct local_stamp stamp;
    struct span row;
    if (health_lacks_redis(worker->health) && health_is_open(worker->health, BREAKER_MYSQL) &&
        local_get(worker->local, key_of(entity, flight->id), &worker->copy, &stamp, &row) &&
        (row.length || (entity->config->kind == KIND_LIST && !stamp.is_too_large)) &&
        stamp.generation == query_generation(worker, entity, flight->miss.id))
        land(flight, (struct read_result){row.length ? READ_ROW : READ_NO_ROW, SOURCE_LAST_COPY,
                                          row, true, .hash = stamp.hash});
    else
        land(flight, (struct read_result){.kind = refusal});
}

/* The pass-through path: queues the id for a loader thread. cache/load.c takes the lock. */
static void load(struct flight *flight, bool bypasses_redis)
{
    flight->miss.bypasses_redis = bypasses_redis;
    if (health_is_open(flight->worker->health, BREAKER_MYSQL))
        land_without_mysql(flight, READ_UNAVAILABLE);
    else if (!misses_add(flight->worker->misses, &flight->miss))
        land(flight, (struct read_result){.kind = READ_OVERLOADED});
}

static void wait_for_other_loader(struct flight *flight)
{
    int64_t lock_wait = flight->miss.entity->config->lock_wait;
    int64_t waited = clock_steady() - flight->waiting_since;
    if (waited >= lock_wait) {
        load(flight, true);
        return;
    }
    if (!flight->pause)
        flight->pause = must_have(evtimer_new(flight->worker->loop, on_pause_over, flight));
    int64_t pause = policy_retry_pause(waited, lock_wait);
    event_add(flight->pause, CLOCK_TIMEVAL(pause));
}

static void on_loaded(struct miss *miss, const struct load *load)
{
    struct flight *flight = CONTAINER_OF(miss, struct flight, miss);
    switch (load->result) {
    case LOAD_LOCKED:
        wait_for_other_loader(flight);
        break;
    case LOAD_FOUND:
        land_with(flight, &load->entry, SOURCE_REDIS, true);
        break;
    case LOAD_STORED:
    case LOAD_UNSTORED:
    case LOAD_REFUSED:
        if (load->result == LOAD_STORED && !load->entry.is_hot)
            node_sight(flight->worker->node, miss->entity->index, SIGHTING_LOADED, miss->id);
        /* A refused row is still right for these readers, who asked before the write was done. */
        land_with(flight, &load->entry, SOURCE_LOADED, load->result != LOAD_REFUSED);
        break;
    case LOAD_TOO_LARGE:
        /* That is remembered, or each read would have MySQL send it all. */
        flight->stamp.is_too_large = true;
        land_with(flight, &(struct entry){.state = ENTRY_NO_ROW}, SOURCE_LOADED, true);
        break;
    case LOAD_TIMED_OUT:
        land_without_mysql(flight, READ_OVERLOADED);
        break;
    default:
        /* A read that left Redis out because the feed lagged may use it, now that MySQL is away. */
        if (miss->bypasses_redis && health_is_open(flight->worker->health, BREAKER_MYSQL))
            fetch(flight);
        else
            land_without_mysql(flight, READ_UNAVAILABLE);
        break;
    }
}

/* Fetches again, or moves the readers to a newer flight, so that writes do not pile flights up. */
static void on_pause_over(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct flight *flight = argument;
    struct flight *newest = newest_flight(flight->worker, flight->miss.entity, flight->miss.id);
    if (newest != flight) {
        TAILQ_CONCAT(&newest->readers, &flight->readers, queue);
        newest->waiting_since = MIN(newest->waiting_since, flight->waiting_since);
        flight_free(flight);
        return;
    }
    flight->stamp = stamp_of(query_generation(flight->worker, flight->miss.entity, flight->miss.id),
                             clock_steady());
    fetch(flight);
}
