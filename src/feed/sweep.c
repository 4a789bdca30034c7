/*
 * A sweep scans three times. Locks go first, so that no load from before it stores behind it. Hot
 * entries go last, because a promotion makes one out of a plain entry.
 */
#include "feed/sweep.h"

#include "base/clock.h"
#include "cache/invalidate.h"
#include "redis/scan.h"

#define TIME_SLICE 30

struct member {
    const struct entity *entity;
    uint64_t token;
    struct slots slots;
    bool is_wanted;
};

struct sweep {
    LIST_ENTRY(sweep) all;
    struct scan scan;
    enum key_kind kind; /* KEY_OTHER until it begins */
    bool has_ended;
    bool is_awaited;
    size_t count;
    struct member members[CONFIG_MAX_ENTITIES];
};

static struct member *find(struct sweep *sweep, const struct entity *entity, struct redis_line line,
                           uint64_t token)
{
    bool is_on_line = memcmp(&sweep->scan.line, &line, sizeof line) == 0;
    for (size_t i = 0; is_on_line && i < sweep->count; i++)
        if (sweep->members[i].entity == entity && sweep->members[i].token == token)
            return &sweep->members[i];
    return NULL;
}

void sweeps_ask(struct sweeps *sweeps, const struct entity *entity, struct redis_line line,
                uint64_t token, const struct slots *slots)
{
    struct sweep *joined = NULL;
    struct sweep *sweep = NULL;
    LIST_FOREACH(sweep, &sweeps->all, all) {
        struct member *member = sweep->has_ended ? NULL : find(sweep, entity, line, token);
        if (member) {
            member->is_wanted = true;
            return;
        }
        if (!sweep->kind && memcmp(&sweep->scan.line, &line, sizeof line) == 0)
            joined = sweep;
    }
    if (!joined) {
        joined = NEW(struct sweep, 1);
        joined->scan.line = line;
        LIST_INSERT_HEAD(&sweeps->all, joined, all);
    }
    assert(joined->count < COUNT_OF(joined->members));
    joined->members[joined->count++] = (struct member){entity, token, *slots, true};
}

/* The keys of one step of a scan that are the sweep's business. */
struct finds {
    struct texts doomed;                   /* keys to delete */
    struct texts hot[CONFIG_MAX_ENTITIES]; /* ids to mark, for each member */
};

static void choose(const struct sweep *sweep, const struct topology *topology, const char *key,
                   struct finds *finds)
{
    struct span name = keys_entity_name(sweep->members[0].entity->config->redis, key);
    for (size_t i = 0; i < sweep->count; i++) {
        const struct member *member = &sweep->members[i];
        const struct entity_config *config = member->entity->config;
        struct span id;
        if (!span_equals(name, span_of(config->source->name)) ||
            !slots_has(&member->slots, topology_slot(topology, key)) ||
            keys_read(member->entity, key, &id) != sweep->kind)
            continue;
        if (sweep->kind == KEY_HOT)
            texts_add(&finds->hot[i], id);
        else
            texts_add(&finds->doomed, span_of(key));
    }
}

/* A DEL is redirected only if the key has left already. */
static bool delete_keys(const struct sweep *sweep, struct backends *backends,
                        const struct texts *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        redis_queue_on(backends->redis, sweep->scan.line, "DEL %s", keys->items[i]);
    return backends_wait_or_redirect(backends, keys->count);
}

/* Marks a member's hot entries. A slot in which that is redirected does not count as swept. */
static bool mark_hot(const struct sweep *sweep, struct member *member, struct backends *backends,
                     const struct texts *ids)
{
    enum invalidation *outcomes = NEW(enum invalidation, ids->count);
    bool done = invalidate_on_line(backends, sweep->scan.line, member->entity, ids->items,
                                   ids->count, outcomes);
    for (size_t i = 0; done && i < ids->count; i++) {
        struct keys keys;
        keys_for(&keys, member->entity->config, ids->items[i]);
        if (outcomes[i] == INVALIDATED_NOT_HERE)
            slots_remove(&member->slots, topology_slot(redis_topology(backends->redis), keys.hot));
    }
    if (done) /* behind those that a write has revoked */
        invalidate_rebuild_later(backends, member->entity, ids->items, outcomes, ids->count, 1);
    free(outcomes);
    return done;
}

static bool step(struct sweep *sweep, struct backends *backends)
{
    sweep->kind = sweep->kind ? sweep->kind : KEY_LOCK;
    bool has_several = false;
    for (size_t i = 0; i < sweep->count; i++)
        has_several |= sweep->members[i].entity->source != sweep->members[0].entity->source;
    struct key pattern = keys_pattern(sweep->members[0].entity->config, sweep->kind, has_several);
    const redisReply *names = scan_line(backends->redis, &sweep->scan, pattern.text);
    if (!names)
        return backends_redis_failed(backends);
    struct finds finds = {0};
    for (size_t i = 0; i < names->elements; i++)
        choose(sweep, redis_topology(backends->redis), names->element[i]->str, &finds);
    bool done = delete_keys(sweep, backends, &finds.doomed);
    texts_free(&finds.doomed);
    for (size_t i = 0; i < sweep->count; i++) {
        done = done && (!finds.hot[i].count ||
                        mark_hot(sweep, &sweep->members[i], backends, &finds.hot[i]));
        texts_free(&finds.hot[i]);
    }
    if (done && sweep->scan.is_over && sweep->kind == KEY_HOT)
        sweep->has_ended = true;
    else if (done && sweep->scan.is_over)
        sweep->kind++;
    return done;
}

static void drop(struct sweep *sweep)
{
    LIST_REMOVE(sweep, all);
    free(sweep);
}

bool sweeps_run(struct sweeps *sweeps, struct backends *backends)
{
    int64_t deadline = clock_steady() + TIME_SLICE;
    bool has_run = false;
    for (bool goes_on = true; goes_on && clock_steady() < deadline;) {
        goes_on = false;
        for (struct sweep *sweep = LIST_FIRST(&sweeps->all), *next; sweep; sweep = next) {
            next = LIST_NEXT(sweep, all);
            if (sweep->has_ended)
                continue;
            if (step(sweep, backends)) {
                has_run = goes_on = true;
            } else {
                sweeps->has_failed = true;
                drop(sweep);
            }
        }
    }
    return has_run;
}

const struct slots *sweeps_result(const struct sweeps *sweeps, const struct entity *entity,
                                  struct redis_line line, uint64_t token)
{
    struct sweep *sweep = NULL;
    LIST_FOREACH(sweep, &sweeps->all, all) {
        const struct member *member = sweep->has_ended ? find(sweep, entity, line, token) : NULL;
        if (member)
            return &member->slots;
    }
    return NULL;
}

void sweeps_await(struct sweeps *sweeps)
{
    struct sweep *sweep = NULL;
    LIST_FOREACH(sweep, &sweeps->all, all)
        sweep->is_awaited = true;
}

bool sweeps_are_awaited(const struct sweeps *sweeps)
{
    const struct sweep *sweep = NULL;
    LIST_FOREACH(sweep, &sweeps->all, all)
        if (sweep->is_awaited)
            return true;
    return false;
}

void sweeps_drop_unwanted(struct sweeps *sweeps)
{
    for (struct sweep *sweep = LIST_FIRST(&sweeps->all), *next; sweep; sweep = next) {
        next = LIST_NEXT(sweep, all);
        size_t kept = 0;
        for (size_t i = 0; i < sweep->count; i++) {
            if (sweep->members[i].is_wanted) {
                sweep->members[kept] = sweep->members[i];
                sweep->members[kept++].is_wanted = false;
            }
        }
        sweep->count = kept;
        if (!kept)
            drop(sweep);
    }
}

void sweeps_clear(struct sweeps *sweeps)
{
    for (struct sweep *sweep = LIST_FIRST(&sweeps->all), *next; sweep; sweep = next) {
        next = LIST_NEXT(sweep, all);
        drop(sweep);
    }
}
