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

struct flight {
    struct miss miss; /* has the entity and the id */
    struct worker *worker;
    uint64_t generation; /* the id's when the flight, or its latest try, began */
    int64_t began;
    uint64_t trust;        /* in Redis, at the same moment */
    int64_t waiting_since; /* when its first reader came */
    struct event *pause;
    TAILQ_HEAD(, reader) readers;
    LIST_ENTRY(flight) bucket;
};

static void fetch(struct flight *flight);
static void on_fetched(const redisReply *reply, void *argument);
static void load(struct flight *flight, bool bypasses_redis);
static void on_loaded(struct miss *miss, const struct load *load);
static void on_pause_over(evutil_socket_t none, short what, void *argument);

static struct flights *bucket_of(struct worker *worker, int64_t id)
{
    return &worker
                ->flights[(uint64_t)id * UINT64_C(0x9E3779B97F4A7C15) >> 32 & (FLIGHT_BUCKETS - 1)];
}

static struct flight *newest_flight(struct worker *worker, const struct entity *entity, int64_t id)
{
    struct flight *flight = NULL;
    LIST_FOREACH(flight, bucket_of(worker, id), bucket)
        if (flight->miss.id == id && flight->miss.entity == entity)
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

/* May what was fetched at `taken_at`, under `taken_under`, go to a reader who asks now? */
static bool is_current(const struct worker *worker, uint64_t taken_under, int64_t taken_at,
                       uint64_t generation, int64_t now)
{
    return taken_under == generation && now - taken_at < worker->config->local.max_age;
}

/* Logical expiry: an expired hot entry is still the answer, and is rebuilt in the background. */
static struct answer answer_with(struct worker *worker, struct entity *entity, int64_t id,
                                 struct span row, int64_t expires_at, enum source source)
{
    if (expires_at && source != SOURCE_LOADED && entry_is_expired(expires_at, clock_wall())) {
        rebuilder_request(worker->rebuilder, entity, id, REBUILD_EXPIRED);
        source = SOURCE_EXPIRED;
    }
    return (struct answer){row.length ? ANSWER_ROW : ANSWER_NO_ROW, source, row};
}

static void tell(struct reader *reader, struct answer answer)
{
    static const enum counter counters[] = {[SOURCE_LOCAL] = COUNT_READS_LOCAL,
                                            [SOURCE_REDIS] = COUNT_READS_REDIS,
                                            [SOURCE_EXPIRED] = COUNT_READS_STALE,
                                            [SOURCE_LAST_COPY] = COUNT_READS_STALE,
                                            [SOURCE_LOADED] = COUNT_READS_LOADED};
    counter_add(answer.kind <= ANSWER_NO_ROW ? counters[answer.source] : COUNT_READS_FAILED, 1);
    reader->answer(reader, &answer);
}

/* Only reads that find a row count: an id that does not exist is never promoted. */
static void count_read(struct worker *worker, const struct entity *entity, int64_t id,
                       struct span row, int64_t now)
{
    if (row.length && entity->config->hot_rate)
        sketch_count(&worker->node->sketches[entity->index], id, entity->config->hot_rate, now);
}

static void land(struct flight *flight, struct answer answer)
{
    int64_t now = clock_steady();
    for (struct reader *reader; (reader = TAILQ_FIRST(&flight->readers));) {
        TAILQ_REMOVE(&flight->readers, reader, queue);
        count_read(flight->worker, flight->miss.entity, flight->miss.id, answer.row, now);
        tell(reader, answer);
    }
    flight_free(flight);
}

/* Answers the readers. The copy bears the generation from before the fetch, so a write voids it. */
static void land_with(struct flight *flight, const struct entry *entry, enum source source,
                      bool keeps_copy)
{
    struct entity *entity = flight->miss.entity;
    int64_t id = flight->miss.id;
    struct span row = entry->state == ENTRY_ROW ? buf_span(&entry->row) : SPAN("");
    struct local_stamp stamp = {flight->generation, flight->began, entry->expires_at};
    if (keeps_copy)
        local_put(flight->worker->local, (struct local_key){entity->space, id}, &stamp, row);
    land(flight, answer_with(flight->worker, entity, id, row, entry->expires_at, source));
}

void query_by_id(struct worker *worker, struct entity *entity, int64_t id, struct reader *reader)
{
    uint64_t generation = node_generation(worker->node, entity->space, id);
    int64_t now = clock_steady();

    struct local_stamp stamp;
    struct span row;
    if (local_get(worker->local, (struct local_key){entity->space, id}, &worker->copy, &stamp,
                  &row) &&
        is_current(worker, stamp.generation, stamp.taken_at, generation, now)) {
        count_read(worker, entity, id, row, now);
        tell(reader, answer_with(worker, entity, id, row, stamp.expires_at, SOURCE_LOCAL));
        return;
    }

    struct flight *flight = newest_flight(worker, entity, id);
    if (flight && is_current(worker, flight->generation, flight->began, generation, now)) {
        TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
        return;
    }

    flight = must_have(malloc(sizeof *flight));
    *flight = (struct flight){.miss = {entity, id, .done = on_loaded},
                              .worker = worker,
                              .generation = generation,
                              .began = now,
                              .waiting_since = now};
    TAILQ_INIT(&flight->readers);
    TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
    LIST_INSERT_HEAD(bucket_of(worker, id), flight, bucket);
    fetch(flight);
}

/* Asks Redis for both keys at once: between an EXISTS and a GET the hot key could vanish. */
static void fetch(struct flight *flight)
{
    flight->trust = health_trust(&flight->worker->node->health);
    if (!flight->trust || !flight->miss.entity->table) {
        load(flight, !flight->trust);
        return;
    }
    struct keys keys;
    keys_for(&keys, flight->miss.entity->config, flight->miss.id);
    redis_send(flight->worker->redis, on_fetched, flight, keys.hot, "MGET %s %s", keys.hot,
               keys.plain);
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
    sketch_sight(&flight->worker->node->sketches[entity->index], SIGHTING_FETCHED, flight->miss.id);
    if (!config->renew_on_read || entry->is_hot || entry->state != ENTRY_ROW)
        return;
    struct keys keys;
    keys_for(&keys, config, flight->miss.id);
    redis_send(flight->worker->redis, on_renewed, NULL, keys.plain, "EVALSHA %s 1 %s %lld %lld",
               script_renew.sha, keys.plain, (long long)config->ttl / 2,
               (long long)policy_jitter(config->ttl, config->jitter, randombytes_random()));
}

/* The hot-key dispatch: a hot entry decides, then a plain one, and anything else is loaded. */
static void on_fetched(const redisReply *reply, void *argument)
{
    struct flight *flight = argument;
    struct entry *entry = &flight->worker->entry;
    if (!reply)
        health_raise(&flight->worker->node->health, FAULT_REDIS,
                     redis_error(flight->worker->redis));
    if (!reply || flight->trust != health_trust(&flight->worker->node->health)) {
        load(flight, true);
        return;
    }
    policy_choose_entry(entry, flight->miss.entity->table, flight->miss.id, reply);
    if (!entry_answers(entry)) {
        load(flight, false);
        return;
    }
    follow_up_hit(flight, entry);
    land_with(flight, entry, SOURCE_REDIS, true);
}

/* With both backends away, the last local copy is better than nothing, unless it was revoked. */
static void land_without_mysql(struct flight *flight, enum answer_kind refusal)
{
    struct worker *worker = flight->worker;
    const struct entity *entity = flight->miss.entity;
    struct local_stamp stamp;
    struct span row;
    if (health_has(&worker->node->health, FAULT_REDIS) &&
        health_has(&worker->node->health, FAULT_MYSQL) &&
        local_get(worker->local, (struct local_key){entity->space, flight->miss.id}, &worker->copy,
                  &stamp, &row) &&
        row.length &&
        stamp.generation == node_generation(worker->node, entity->space, flight->miss.id))
        land(flight, (struct answer){ANSWER_ROW, SOURCE_LAST_COPY, row});
    else
        land(flight, (struct answer){.kind = refusal});
}

/* The pass-through path: queues the id for a loader thread. cache/load.c takes the lock. */
static void load(struct flight *flight, bool bypasses_redis)
{
    flight->miss.bypasses_redis = bypasses_redis;
    if (health_has(&flight->worker->node->health, FAULT_MYSQL))
        land_without_mysql(flight, ANSWER_UNAVAILABLE);
    else if (!misses_add(flight->worker->misses, &flight->miss))
        land(flight, (struct answer){.kind = ANSWER_OVERLOADED});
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
        /* A refused row is still right for these readers, who asked before the write was done. */
        land_with(flight, &load->entry, SOURCE_LOADED, load->result != LOAD_REFUSED);
        break;
    case LOAD_TOO_LARGE:
        land(flight, (struct answer){.kind = ANSWER_TOO_LARGE});
        break;
    case LOAD_TIMED_OUT:
        land_without_mysql(flight, ANSWER_OVERLOADED);
        break;
    case LOAD_PENDING:
    case LOAD_NEEDLESS:
    case LOAD_FAILED:
        land_without_mysql(flight, ANSWER_UNAVAILABLE);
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
    flight->generation =
        node_generation(flight->worker->node, flight->miss.entity->space, flight->miss.id);
    flight->began = clock_steady();
    fetch(flight);
}
