/*
 * The read path, with single flight. A read that the local cache cannot serve joins a flight: one
 * trip to Redis, and perhaps to MySQL, for one id, shared by this worker's readers of that id. The
 * steps of a flight appear below in order.
 *
 *   query_by_id -> fetch -> on_fetched -> hot entry: serve, and rebuild if it has expired
 *                    ^                 -> plain or negative entry: serve
 *                    |                 -> neither: load -> on_loaded -> serve
 *                    +---------------- on_pause_over <------+ another loader holds the lock
 *
 * Only MySQL can name the versions of an id that has text. A flight takes those names from an old
 * local copy, or else from the entry, which it then fetches again with its versions.
 */
#include "worker/query.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/generation.h"
#include "query/spelling.h"
#include "redis/scripts.h"
#include "shm/counters.h"
#include "shm/events.h"
#include "worker/copies.h"
#include "worker/misses.h"

#include <sodium.h>
#include <xxhash.h>

/*
 * Limits the bytes on their way from Redis to one worker to about four times what one load may
 * take. A fetch of a large row takes LOAD_MAX_IDS / load_room shares; a small row takes none.
 */
#define LARGE_SHARES (4 * LOAD_MAX_IDS)

/* An entity's flights that requests for many parts share. The rest of its queue stays open. */
#define SHARED_FLIGHTS (ADMISSION_MAX_LOADS / 2)

struct flight {
    struct miss miss;                /* has the worker, the entity and the id */
    struct local_stamp stamp;        /* taken when the flight, or its latest retry, began */
    const struct table *table;       /* the entity's description when the flight began */
    const struct versions *versions; /* NULL, or `names` if the id has versions */
    struct versions names;
    struct fetch fetch;
    size_t share; /* how much of LARGE_SHARES the fetch takes */
    TAILQ_ENTRY(flight) held_back;
    struct event *pause;
    TAILQ_HEAD(, reader) readers; /* the first has waited longest */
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
    flight->miss.worker->demand[flight->miss.entity->index].flights--;
    if (flight->pause)
        event_free(flight->pause);
    free(flight);
}

static uint64_t generation_of_flight(const struct flight *flight)
{
    const struct worker *worker = flight->miss.worker;
    return generation_of(worker->node, worker->health, flight->miss.entity, flight->id,
                         flight->versions);
}

/*
 * Builds a reader's result. Logical expiry is stale-while-revalidate: an expired hot entry is still
 * served, and a background rebuild is queued.
 */
static struct read_result make_result(struct worker *worker, struct entity *entity, const char *id,
                                      struct span row, const struct local_stamp *stamp,
                                      const struct versions *versions, enum source source,
                                      int64_t now)
{
    if (stamp->is_too_large)
        return (struct read_result){.kind = READ_TOO_LARGE};
    bool is_cached = source != SOURCE_LOADED;
    int64_t ttl = stamp->ends_at - now;
    if (stamp->expires_at) {
        int64_t wall = clock_wall();
        ttl = MIN(ttl, MAX(stamp->expires_at, wall) - wall);
        if (is_cached && entry_is_expired(stamp->expires_at, wall)) {
            rebuilder_request(worker->rebuilder, entity, id);
            source = SOURCE_EXPIRED;
        }
    }
    return (struct read_result){row.length ? READ_ROW : READ_NO_ROW,
                                source,
                                row,
                                health_doubts_server(worker->health) ||
                                    (is_cached && copies_may_be_stale(worker, entity, stamp, now)),
                                stamp->hash,
                                stamp->generation,
                                ttl > 0 ? now + ttl : 0,
                                id,
                                versions,
                                stamp->taken_at};
}

/*
 * No row is spelled as `id` is, but the key's collation may find one. That read's entry is right by
 * itself, so it takes the place of this one.
 */
static void read_any_spelling(struct worker *worker, struct entity *entity, const char *id,
                              struct reader *reader)
{
    char any[sizeof ID_ANY_SPELLING + ID_MAX_BYTES];
    stpcpy(stpcpy(any, ID_ANY_SPELLING), id);
    query_by_id(worker, entity, any, reader);
}

static_assert(EVENT_ID_BYTES >= sizeof ID_ANY_SPELLING + ID_MAX_BYTES,
              "the dashboard would look up a part of an event's id");

/* An outage and a table that is not served have events of their own. */
static void report_failure(const struct health *health, const struct entity *entity,
                           struct read_result result)
{
    static const char *const causes[] = {
        [READ_TOO_LARGE] = "the response is too large",
        [READ_TOO_SLOW] = "the SELECT took too long",
        [READ_LOCKED] = "the table is locked",
        [READ_OVERLOADED] = "too many reads are waiting for MySQL",
        [READ_UNAVAILABLE] = "the SELECT has failed, and the log has MySQL's error"};
    if (health_is_open(health, BREAKER_MYSQL) ||
        *health_defect(health, entity->index, DEFECT_UNSERVED).text)
        return;
    events_add(EVENT_FAILURE, events_name(entity->config->name), result.id, "%s",
               causes[result.kind]);
}

static void deliver(struct worker *worker, struct entity *entity, struct reader *reader,
                    struct read_result result)
{
    static const enum counter counters[] = {[SOURCE_LOCAL] = COUNT_READS_LOCAL,
                                            [SOURCE_REDIS] = COUNT_READS_REDIS,
                                            [SOURCE_EXPIRED] = COUNT_READS_STALE,
                                            [SOURCE_LAST_COPY] = COUNT_READS_STALE,
                                            [SOURCE_LOADED] = COUNT_READS_LOADED};
    if (result.kind == READ_NO_ROW && !result.versions && entity->table->is_collated) {
        read_any_spelling(worker, entity, result.id, reader);
        return;
    }
    struct usage *usage = &worker->health->usage[entity->index];
    bool is_hit = result.kind <= READ_NO_ROW && result.source != SOURCE_LOADED;
    atomic_fetch_add_explicit(is_hit ? &usage->hits : &usage->misses, 1, memory_order_relaxed);
    if (result.kind > READ_NO_ROW)
        report_failure(worker->health, entity, result);
    if (result.may_be_stale)
        counter_add(COUNT_READS_POSSIBLY_STALE, 1);
    else if (result.source == SOURCE_EXPIRED)
        counter_add(COUNT_READS_EXPIRED, 1);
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

static void serve_reader(struct flight *flight, struct reader *reader, struct read_result result)
{
    TAILQ_REMOVE(&flight->readers, reader, queue);
    result.id = flight->id;
    count_read(flight->miss.worker, flight->miss.entity, flight->id, result.row, clock_steady());
    deliver(flight->miss.worker, flight->miss.entity, reader, result);
}

/* Gives every waiting reader the result, and frees the flight. */
static void finish_flight(struct flight *flight, struct read_result result)
{
    for (struct reader *reader; (reader = TAILQ_FIRST(&flight->readers));)
        serve_reader(flight, reader, result);
    flight_free(flight);
}

/*
 * Finishes the flight with an entry, and stores a local copy if `keeps_copy`. The copy lasts no
 * longer than a plain entry's `ttl` and its :now. A hot entry has its logical expiry instead, or a
 * second if that is later.
 *
 * The copy is stamped with the generation from before the fetch, which prevents a stale set:
 *
 *   1. The flight begins under generation 7, and Redis or MySQL returns the old row.
 *   2. A write commits and invalidates the id. The generation becomes 8.
 *   3. The flight stores its copy of the old row.
 *
 * Stamped 7, the copy is never served. Stamped with the generation at step 3, it would be served
 * after the write had been acknowledged.
 */
static void finish_with_entry(struct flight *flight, const struct entry *entry, int64_t ttl,
                              enum source source, bool keeps_copy)
{
    struct entity *entity = flight->miss.entity;
    const char *id = flight->miss.id;
    struct span row = entry->state == ENTRY_ROW ? buf_span(&entry->row) : SPAN("");
    struct local_stamp *stamp = &flight->stamp;
    stamp->valid_at = source == SOURCE_LOADED ? stamp->taken_at : SYNC_NEVER;
    stamp->expires_at = entry_expiry(entry);
    if (entry->until && !entry->is_hot)
        stamp->ends_at = MIN(stamp->ends_at, clock_steady() + entry->until - clock_wall());
    if (!entry->is_hot || !entry->expires_at)
        stamp->ends_at =
            MIN(stamp->ends_at, stamp->taken_at + policy_copy_ttl(entity->config, entry, ttl));
    else /* Another node may have refreshed it by then. */
        stamp->ends_at = MIN(stamp->ends_at, clock_steady() + MAX(stamp->expires_at - clock_wall(),
                                                                  SYNC_UNCONFIRMED_TTL));
    /*
     * If the description changed during the flight, the row may not match the output hash in the
     * stamp's generation. That generation would be current again if the ALTER were undone.
     */
    keeps_copy &= entity->table == flight->table;
    keeps_copy &= !flight->versions || flight->versions->output_hash;
    keeps_copy =
        keeps_copy && copies_keep(flight->miss.worker, entity, id, &flight->miss.worker->copy,
                                  &(struct copy){*stamp, row, .versions = flight->versions});
    struct read_result result = make_result(flight->miss.worker, entity, id, row, stamp,
                                            flight->versions, source, clock_steady());
    result.lasts_until = keeps_copy ? result.lasts_until : 0;
    finish_flight(flight, result);
}

static void restamp(struct flight *flight, int64_t now)
{
    flight->stamp =
        copies_stamp(flight->miss.worker, flight->miss.entity, generation_of_flight(flight), now);
}

size_t query_room(const struct worker *worker, const struct entity *entity)
{
    size_t flights = MIN(worker->demand[entity->index].flights, SHARED_FLIGHTS - 1);
    return MIN(SHARED_FLIGHTS - flights, 2 * load_room(worker->health, entity));
}

void query_by_id(struct worker *worker, struct entity *entity, const char *id,
                 struct reader *reader)
{
    const struct table *table = entity->table;
    int64_t now = clock_steady();

    struct copy copy;
    bool has_copy = copies_find(worker, entity, id, &worker->copy, &copy);
    if (has_copy && copies_is_current(worker, entity, &copy.stamp, copy.generation, now)) {
        count_read(worker, entity, id, copy.row, now);
        deliver(worker, entity, reader,
                make_result(worker, entity, id, copy.row, &copy.stamp, copy.versions, SOURCE_LOCAL,
                            now));
        return;
    }

    /*
     * A reader may join a flight only if the flight's stamp passes the test for a local copy.
     * Otherwise read-your-writes would break:
     *
     *   1. A flight begins, and Redis sends the old row.
     *   2. A client's write is acknowledged, having moved the generation.
     *   3. The client reads, before the flight has finished.
     *
     * The reader at step 3 starts a new flight, so one id can have several at once. A flight that
     * waits for a thread or for another loader will read everything anew, so it takes a new stamp
     * instead.
     */
    reader->arrived_at = now;
    reader->selects = worker->health->elections.selects;
    struct flight *flight = newest_flight(worker, entity, id);
    if (flight &&
        (flight->miss.job.is_waiting || (flight->pause && evtimer_pending(flight->pause, NULL))))
        restamp(flight, now);
    if (flight &&
        copies_is_current(worker, entity, &flight->stamp, generation_of_flight(flight), now)) {
        TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
        return;
    }

    flight = must_have(malloc(sizeof *flight + strlen(id) + 1));
    *flight =
        (struct flight){.miss = {worker, entity, flight->id, .done = on_loaded},
                        .table = table,
                        .versions = id_has_versions(entity->config, id) ? &flight->names : NULL};
    worker->demand[entity->index].flights++;
    memcpy(flight->id, id, strlen(id) + 1);
    if (flight->versions && has_copy && copy.room.output_hash == table->output_hash)
        memcpy(&flight->names, &copy.room, version_size(&copy.room));
    else if (flight->versions)
        spelling_name_versions(table, id, &flight->names);
    restamp(flight, now);
    TAILQ_INIT(&flight->readers);
    TAILQ_INSERT_TAIL(&flight->readers, reader, queue);
    LIST_INSERT_HEAD(bucket_of(worker, id), flight, bucket);
    fetch(flight);
}

/*
 * Fetches the id's entries from Redis, or goes straight to MySQL if Redis may not be used. Fetches
 * of large rows wait for a share of LARGE_SHARES, because too many at once would stall Redis.
 */
static void fetch(struct flight *flight)
{
    struct worker *worker = flight->miss.worker;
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
    flight->fetch = (struct fetch){
        worker->node,      worker->health,  entity,
        entity->table,     flight->miss.id, flight->names.output_hash ? &flight->names : NULL,
        .done = on_fetched};
    fetch_start(&flight->fetch, worker->redis, redis_line(worker->redis, primary), &keys);
}

/* Gives back a finished fetch's share, and starts the held-back fetches that now fit. */
static void release_share(struct worker *worker, size_t share)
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

/*
 * After a Redis hit, offers the id to the audit, and renews the entry's TTL for renew_on_read. The
 * versions are renewed with it, and for a hot entry that no load has refreshed, as without MySQL.
 */
static void follow_up_hit(struct flight *flight, const struct entry *entry)
{
    const struct entity *entity = flight->miss.entity;
    const struct entity_config *config = entity->config;
    bool renews = config->renew_on_read && !entry->is_hot && entry->state == ENTRY_ROW;
    node_sight(flight->miss.worker->node, entity->index, SIGHTING_FETCHED, flight->miss.id);
    for (size_t i = 0;
         i < flight->names.count && (renews || entry_is_expired(entry->expires_at, clock_wall()));
         i++) {
        struct key key = keys_for_version(config, flight->names.names[i]);
        redis_send(flight->miss.worker->redis, on_renewed, NULL, key.text, "PEXPIRE %s %lld",
                   key.text, (long long)policy_version_ttl(config));
    }
    if (!renews)
        return;
    struct keys keys;
    keys_for(&keys, config, flight->miss.id);
    redis_send(flight->miss.worker->redis, on_renewed, NULL, keys.plain,
               "EVALSHA %s 1 %s %lld %lld", script_renew.sha, keys.plain,
               (long long)config->ttl / 2,
               (long long)policy_jitter(config->ttl, config->jitter, randombytes_random()));
}

/* Would a load put one more id that has versions in Redis, although its entity may not? */
static bool is_over_allowance(const struct flight *flight, const struct entry *entry)
{
    const struct entity *entity = flight->miss.entity;
    if (!flight->versions || entry->state != ENTRY_MISSING ||
        load_has_allowance(flight->miss.worker->node, entity))
        return false;
    if (entity_is_query(entity))
        log_seldom("%s has used up its quota, so some of its results are not stored in Redis",
                   entity->config->name);
    return true;
}

/*
 * A hot entry takes precedence over a plain one. The id is loaded if there is no usable entry, or
 * if the checkpoint does not confirm the entries as current.
 */
static void on_fetched(struct fetch *fetched, const redisReply *entries)
{
    struct flight *flight = CONTAINER_OF(fetched, struct flight, fetch);
    struct entry *entry = &flight->miss.worker->entry;
    release_share(flight->miss.worker, flight->share);
    if (!entries || fetched->verdict == VERDICT_FOREIGN) {
        load(flight, true);
        return;
    }
    fetch_choose_entry(fetched, entries, entry);
    load_note_size(flight->miss.worker->health, fetched->entity,
                   entry->state == ENTRY_ROW ? entry->row.length : 0);
    if (fetched->verdict == VERDICT_CURRENT && entry_is_hit(entry)) {
        follow_up_hit(flight, entry);
        finish_with_entry(flight, entry, fetched->ttl, SOURCE_REDIS, true);
    } else if (entry->versions.output_hash && !fetched->versions) {
        flight->names = entry->versions;
        restamp(flight, clock_steady());
        fetch(flight);
    } else {
        load(flight, is_over_allowance(flight, entry));
    }
}

/*
 * Finishes a flight that MySQL cannot serve, normally with `refusal`. If MySQL is down, the last
 * local copy is served instead, however old, unless it has been invalidated. An old "not found" is
 * not served.
 */
static void finish_without_mysql(struct flight *flight, enum read_outcome refusal)
{
    struct worker *worker = flight->miss.worker;
    const struct entity *entity = flight->miss.entity;
    struct copy copy;
    if (health_is_open(worker->health, BREAKER_MYSQL) &&
        copies_find(worker, entity, flight->id, &worker->copy, &copy) && copy.row.length &&
        copy.stamp.generation == copy.generation)
        finish_flight(flight,
                      (struct read_result){READ_ROW, SOURCE_LAST_COPY, copy.row, true,
                                           copy.stamp.hash, .id = flight->id, copy.versions});
    else
        finish_flight(flight, (struct read_result){.kind = refusal});
}

/* The pass-through path: queues the id for a loader thread. cache/load.c takes the lock. */
static void load(struct flight *flight, bool bypasses_redis)
{
    flight->miss.bypasses_redis = bypasses_redis;
    if (health_is_open(flight->miss.worker->health, BREAKER_MYSQL))
        finish_without_mysql(flight, READ_UNAVAILABLE);
    else
        misses_add(&flight->miss);
}

/*
 * Another loader is at work, so pause and then fetch again. If it is another node's, stop waiting
 * after lock_wait, and run a SELECT whose row is not stored in Redis. If it is this node's, the
 * readers need the rest of its SELECT and one more at most.
 */
static void wait_for_other_loader(struct flight *flight, bool is_here)
{
    int64_t now = clock_steady();
    int64_t patience = is_here ? 2 * flight->miss.worker->config->mysql.timeout
                               : flight->miss.entity->config->lock_wait;
    struct reader *first = NULL;
    while ((first = TAILQ_FIRST(&flight->readers)) && is_here &&
           now - first->arrived_at >= patience)
        serve_reader(flight, first, (struct read_result){.kind = READ_OVERLOADED});
    if (!first) {
        flight_free(flight);
        return;
    }
    int64_t waited = now - first->arrived_at;
    if (waited >= patience) {
        load(flight, true);
        return;
    }
    if (!flight->pause)
        flight->pause = must_have(evtimer_new(flight->miss.worker->loop, on_pause_over, flight));
    int64_t pause = policy_retry_pause(waited, patience);
    event_add(flight->pause, CLOCK_TIMEVAL(pause));
}

static void on_loaded(struct miss *miss, const struct load *load)
{
    struct flight *flight = CONTAINER_OF(miss, struct flight, miss);
    if (miss->job.outcome != JOB_DONE) {
        finish_without_mysql(flight, query_refusal(&miss->job));
        return;
    }
    if (load->versions.output_hash && load->versions.output_hash != flight->names.output_hash) {
        flight->names = load->versions;
        flight->stamp.generation = load->generation;
    }
    switch (load->result) {
    case LOAD_LOCKED:
        wait_for_other_loader(flight, load->is_running_here);
        break;
    case LOAD_FOUND:
        finish_with_entry(flight, &load->entry, load->ttl, SOURCE_REDIS, true);
        break;
    case LOAD_STORED:
    case LOAD_UNSTORED:
    case LOAD_REFUSED:
        if (load->result == LOAD_STORED && !load->entry.is_hot)
            node_sight(flight->miss.worker->node, miss->entity->index, SIGHTING_LOADED, miss->id);
        /*
         * LOAD_REFUSED means that the lock was lost, perhaps to a write, so the row must not be
         * cached. It is still right for these readers, who asked before that write had finished.
         */
        finish_with_entry(flight, &load->entry, load->ttl, SOURCE_LOADED,
                          load->result != LOAD_REFUSED);
        break;
    case LOAD_TOO_LARGE:
        /* Cache this outcome locally, or every read would make MySQL send the whole row. */
        flight->stamp.is_too_large = true;
        finish_with_entry(flight, &(struct entry){.state = ENTRY_NO_ROW}, load->ttl, SOURCE_LOADED,
                          true);
        break;
    case LOAD_TOO_SLOW:
        finish_flight(flight, (struct read_result){.kind = READ_TOO_SLOW});
        break;
    default:
        /* A read that bypassed Redis because the feed lagged may use Redis once MySQL is down. */
        if (miss->bypasses_redis && health_is_open(flight->miss.worker->health, BREAKER_MYSQL))
            fetch(flight);
        else
            finish_without_mysql(flight, READ_UNAVAILABLE);
        break;
    }
}

/* Serves the readers who arrived before the SELECT whose result another loader has left began. */
static void take_shared_result(struct flight *flight)
{
    struct worker *worker = flight->miss.worker;
    struct entity *entity = flight->miss.entity;
    struct buf scratch = {0};
    struct read_result result = {.source = SOURCE_LOADED,
                                 .may_be_stale = health_doubts_server(worker->health),
                                 .id = flight->id,
                                 flight->versions};
    uint64_t select = elections_find(&worker->health->elections,
                                     load_election_key(entity, entity->table, flight->id),
                                     flight->id, &scratch, &result.row);
    result.kind = result.row.length ? READ_ROW : READ_NO_ROW;
    for (struct reader *reader = TAILQ_FIRST(&flight->readers), *next; reader; reader = next) {
        next = TAILQ_NEXT(reader, queue);
        if (reader->selects < select)
            serve_reader(flight, reader, result);
    }
    buf_free(&scratch);
}

/*
 * Retries the fetch under a fresh stamp. If the id has a newer flight, the readers move to that
 * flight instead, so that a stream of writes does not pile up flights. This is safe because the
 * newer flight began after these readers arrived.
 */
static void on_pause_over(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct flight *flight = argument;
    take_shared_result(flight);
    struct flight *newest =
        newest_flight(flight->miss.worker, flight->miss.entity, flight->miss.id);
    if (newest != flight) {
        TAILQ_CONCAT(&flight->readers, &newest->readers, queue);
        TAILQ_CONCAT(&newest->readers, &flight->readers, queue);
    }
    if (TAILQ_EMPTY(&flight->readers)) {
        flight_free(flight);
        return;
    }
    restamp(flight, clock_steady());
    fetch(flight);
}
