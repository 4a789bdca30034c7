/*
 * A sweep scans three times. Locks go first, so that no load from before it stores behind it. Hot
 * entries go last, because a promotion makes one out of a plain entry.
 */
#include "feed/sweep.h"

#include "base/clock.h"
#include "cache/revoke.h"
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

/* A key that a scan has found, and that is the sweep's business. */
struct find {
    struct member *member;
    int64_t id;
};

static size_t choose(struct sweep *sweep, const struct topology *topology, const redisReply *names,
                     struct find *finds)
{
    size_t count = 0;
    for (size_t i = 0; i < names->elements; i++) {
        const char *key = names->element[i]->str;
        struct span name = keys_entity_name(sweep->members[0].entity->config->redis, key);
        for (struct member *member = sweep->members; member < sweep->members + sweep->count;
             member++)
            if (span_equals(name, span_of(member->entity->config->name)) &&
                keys_read(member->entity->config, key, &finds[count].id) == sweep->kind &&
                slots_has(&member->slots, topology_slot(topology, key)))
                finds[count++].member = member;
    }
    return count;
}

/* A DEL is redirected only if the key has left already. */
static bool delete_keys(const struct sweep *sweep, struct backends *backends,
                        const struct find *finds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct keys keys;
        keys_for(&keys, finds[i].member->entity->config, finds[i].id);
        redis_queue_on(backends->redis, sweep->scan.line, "DEL %s",
                       sweep->kind == KEY_LOCK ? keys.lock : keys.plain);
    }
    return backends_wait_or_redirect(backends, count);
}

/* Marks a member's hot entries. A slot in which that is redirected does not count as swept. */
static bool mark_hot(const struct sweep *sweep, struct member *member, struct backends *backends,
                     const struct find *finds, size_t found)
{
    int64_t *ids = NEW(int64_t, found);
    enum revocation *outcomes = NEW(enum revocation, found);
    size_t count = 0;
    for (size_t i = 0; i < found; i++)
        if (finds[i].member == member)
            ids[count++] = finds[i].id;
    bool done = revoke_on_line(backends, sweep->scan.line, member->entity, ids, count, outcomes);
    for (size_t i = 0; done && i < count; i++) {
        struct keys keys;
        keys_for(&keys, member->entity->config, ids[i]);
        if (outcomes[i] == REVOKED_NOT_HERE)
            slots_remove(&member->slots, topology_slot(redis_topology(backends->redis), keys.hot));
    }
    if (done) /* behind those that a write has revoked */
        revoke_rebuild_later(backends, member->entity, ids, outcomes, count, 1);
    free(outcomes);
    free(ids);
    return done;
}

static bool step(struct sweep *sweep, struct backends *backends)
{
    sweep->kind = sweep->kind ? sweep->kind : KEY_LOCK;
    struct key pattern =
        keys_pattern(sweep->members[0].entity->config, sweep->kind, sweep->count > 1);
    const redisReply *names = scan_line(backends->redis, &sweep->scan, pattern.text);
    if (!names)
        return backends_redis_failed(backends);
    struct find *finds = NEW(struct find, names->elements + 1);
    size_t count = choose(sweep, redis_topology(backends->redis), names, finds);
    bool done = sweep->kind == KEY_HOT || delete_keys(sweep, backends, finds, count);
    for (size_t i = 0; done && count && sweep->kind == KEY_HOT && i < sweep->count; i++)
        done = mark_hot(sweep, &sweep->members[i], backends, finds, count);
    free(finds);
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
