#include "hmdp/feed/java_scan.h"

#include "base/clock.h"
#include "hmdp/entity/java_entry.h"

#define TIME_SLICE 5
#define REST_FACTOR 9

/* Of the key that keeps the other nodes from scanning too. Two scans would only be wasteful. */
#define TURN_TTL (2 * SECOND)

static const struct entity_config *config_at(const struct view *view, size_t index)
{
    return view->entities->items[index].config;
}

static struct key turn_key(const struct view *view)
{
    return keys_for_all(config_at(view, 0)->redis, redis_topology(view->backends->redis),
                        view->primary, "scan");
}

static bool take_turn(const struct view *view)
{
    struct redis *redis = view->backends->redis;
    redis_queue_on(redis, view->line, "SET %s 1 NX PX %d", turn_key(view).text, (int)TURN_TTL);
    return redis_wait(redis) ? redis_reply(redis, 0)->type == REDIS_REPLY_STATUS
                             : redis_outcome(redis, 0) == REDIS_REFUSED;
}

/* With a `ttl` of 0, gives the turn up. */
static void keep_turn(const struct view *view, int64_t ttl)
{
    redis_queue_on(view->backends->redis, view->line, "PEXPIRE %s %d", turn_key(view).text,
                   (int)ttl);
    if (!redis_wait(view->backends->redis))
        backends_redis_failed(view->backends);
}

/* A command scans for any holder, but a node only for the entities that it serves. */
static bool is_ours(const struct view *view, size_t index)
{
    const struct health *health = view->backends->health;
    const struct sync_state *sync_state = &health->sync_states[view->entities->items[index].index];
    return !health->has_keeper ||
           (sync_state->table_hash == view->leases[index].lease.version.table_hash &&
            sync_state->bypass < BYPASS_LAG);
}

/* Returns false if no entity needs a scan. */
static bool begin(struct java_scan *scan, const struct view *view)
{
    for (size_t i = 0; i < view->entities->count; i++) {
        struct epoch epoch = view->leases[i].lease.epoch;
        if (!epoch.needs_scan || !is_ours(view, i))
            continue;
        scan->epochs = scan->epochs ? scan->epochs : NEW(uint64_t, view->entities->count);
        scan->epochs[i] = epoch.number;
    }
    scan->scan = (struct scan){.line = view->line};
    return scan->epochs;
}

void java_scan_free(struct java_scan *scan)
{
    free(scan->epochs);
    scan->epochs = NULL;
}

/* If an id's slot is moving, this scan does not count for the entity. */
static bool drop_old(struct java_scan *scan, const struct view *view, size_t index,
                     const struct texts *ids)
{
    const struct entity *entity = &view->entities->items[index];
    enum invalidated *outcomes = NEW(enum invalidated, ids->count);
    bool done = invalidate_on_line(view->backends, scan->scan.line, entity, ids->items, ids->count,
                                   java_entry_trailer(view->leases[index].lease.epoch.number).text,
                                   outcomes);
    for (size_t i = 0; done && i < ids->count; i++)
        scan->epochs[index] = outcomes[i] == INVALIDATED_NOT_HERE ? 0 : scan->epochs[index];
    if (done) /* behind those that a write has invalidated */
        invalidate_rebuild_later(view->backends, entity, ids->items, outcomes, ids->count, 1);
    free(outcomes);
    return done;
}

/* Takes the next keys. */
static bool take_keys(struct java_scan *scan, const struct view *view)
{
    size_t count = view->entities->count;
    size_t last = 0;
    size_t scanned = 0;
    for (size_t i = 0; i < count; i++) {
        last = scan->epochs[i] ? i : last;
        scanned += scan->epochs[i] != 0;
    }
    const redisReply *names = scan_line(view->backends->redis, &scan->scan,
                                        keys_pattern(config_at(view, last), scanned > 1).text);
    if (!names)
        return backends_redis_failed(view->backends);
    struct texts *ids = NEW(struct texts, count);
    for (size_t at = 0; at < names->elements; at++) {
        const char *key = names->element[at]->str;
        struct span name = keys_entity_name(config_at(view, 0)->redis, key);
        struct span id;
        for (size_t i = 0; i <= last; i++)
            if (scan->epochs[i] && span_equals(name, span_of(config_at(view, i)->name)) &&
                keys_read(&view->entities->items[i], key, &id) != KEY_OTHER)
                texts_add(&ids[i], id);
    }
    bool done = true;
    for (size_t i = 0; i < count; i++) {
        done = done && (!ids[i].count || drop_old(scan, view, i, &ids[i]));
        texts_free(&ids[i]);
    }
    free(ids);
    return done;
}

/* Notes the end of the scan in the leases that still have the epoch that it began in. */
static enum store_result finish(const struct java_scan *scan, struct view *view)
{
    for (size_t i = 0; i < view->entities->count; i++) {
        struct viewed_lease *viewed = &view->leases[i];
        if (scan->epochs[i] && viewed->lease.epoch.number == scan->epochs[i]) {
            viewed->lease.epoch.needs_scan = false;
            viewed->is_dirty = true;
        }
    }
    return store_commit(view, &(struct store_step){0});
}

/*
 * Scans until `deadline`, and finishes if it has reached the end. Returns STORE_RACED if there is
 * more to do. A scan counts only on one connection, since a restart may bring old entries back.
 */
static enum store_result work(struct java_scan *scan, struct view *view, int64_t deadline)
{
    while (!scan->scan.is_over) {
        if (!take_keys(scan, view))
            return STORE_FAILED;
        if (!scan->scan.is_over && clock_steady() >= deadline)
            return STORE_RACED;
    }
    enum store_result result = STORE_RACED;
    while (result == STORE_RACED) {
        if (!store_read(view, view->scope) || view->line.serial != scan->scan.line.serial)
            return STORE_FAILED;
        result = finish(scan, view);
        if (clock_steady() >= deadline)
            break;
    }
    return result;
}

void java_scan_step(struct java_scan *scan, struct view *view)
{
    int64_t began = clock_steady();
    if (began < scan->rests_until)
        return;
    if (!scan->epochs && !(begin(scan, view) && take_turn(view))) {
        java_scan_free(scan);
        return;
    }
    bool has_ended = work(scan, view, began + TIME_SLICE) != STORE_RACED;
    keep_turn(view, has_ended ? 0 : TURN_TTL);
    int64_t now = clock_steady();
    /* A Redis so small that one step covers it needs no rest. */
    scan->rests_until = has_ended ? 0 : now + MIN(REST_FACTOR * (now - began), TURN_TTL / 4);
    if (has_ended)
        java_scan_free(scan);
}

bool java_scan_whole(struct view *view)
{
    struct java_scan scan = {0};
    bool done = !begin(&scan, view) || work(&scan, view, INT64_MAX) == STORE_DONE;
    java_scan_free(&scan);
    return done;
}
