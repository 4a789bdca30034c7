#include "keeper/tasks.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "cache/layout.h"
#include "cache/policy.h"
#include "feed/recovery.h"
#include "hot/hot.h"
#include "hot/pin.h"
#include "keeper/audit.h"
#include "shm/counters.h"

#define PASS_PAUSE 50
#define EACH_PASS 0
#define AUDIT_EVERY (-1) /* the entity's setting */

/* What must hold for a task to run. One that is due waits for its conditions. */
enum condition {
    REDIS_UP = 1 << 0,      /* its breaker is closed */
    REDIS_DOUBTED = 1 << 1, /* its breaker was open when this pass began */
    REDIS_REACHED = 1 << 2, /* no survey has failed in this pass */
    REDIS_TRUSTED = 1 << 3, /* its entries may be used */
    MYSQL_UP = 1 << 4,      /* its breaker is closed */
    MYSQL_AWAY = 1 << 5,    /* it is open */
    HAS_FEED = 1 << 6,      /* there is a change table to follow */
    FEED_READ = 1 << 7,     /* this pass has revoked what it read from there */
};

/* One run of a task. */
struct turn {
    struct tasks *tasks;
    struct backends *backends;
    struct entity *entity; /* this and `state` are the first entity's in a task of the node */
    struct entity_state *state;
    int64_t now;
    int64_t *due_at; /* a period from now; the task may bring it forward */
};

typedef void task(const struct turn *turn);
static task survey_redis, probe_mysql, check_format, describe, check_shape, drain_feed,
    watch_others, replay, probe_redis, leave_notes, tend_hot_ids, audit, prune, restore_pins,
    count_hot_ids;

/* A pass runs these in order. The order matters up to probe_redis, which lets readers back in. */
static const struct {
    task *run;
    enum {
        NODE,
        ENTITY
    } once_for;
    int64_t period;
    unsigned conditions;
} table[] = {
    // clang-format off
    {survey_redis,  NODE,   250,         REDIS_UP},
    {survey_redis,  NODE,   EACH_PASS,   REDIS_DOUBTED},
    {probe_mysql,   NODE,   EACH_PASS,   MYSQL_AWAY},
    {check_format,  NODE,   2 * SECOND,  MYSQL_UP},
    {describe,      ENTITY, 2 * SECOND,  MYSQL_UP},
    {check_shape,   ENTITY, EACH_PASS,   REDIS_REACHED},
    {drain_feed,    NODE,   EACH_PASS,   MYSQL_UP},
    {watch_others,  NODE,   100,         FEED_READ | HAS_FEED},
    {replay,        NODE,   EACH_PASS,   FEED_READ},
    {probe_redis,   NODE,   EACH_PASS,   REDIS_DOUBTED | REDIS_REACHED},
    {leave_notes,   ENTITY, 2 * SECOND,  REDIS_TRUSTED},
    {tend_hot_ids,  ENTITY, EACH_PASS,   REDIS_TRUSTED},
    {audit,         ENTITY, AUDIT_EVERY, MYSQL_UP | REDIS_TRUSTED},
    {prune,         ENTITY, 2 * SECOND,  MYSQL_UP | HAS_FEED},
    {restore_pins,  ENTITY, SECOND,      MYSQL_UP | REDIS_UP},
    {count_hot_ids, NODE,   EACH_PASS,   0},
    // clang-format on
};

struct tasks {
    const struct config *config;
    struct entities *entities;
    struct backends backends;

    struct pass {
        uint64_t redis_ticket;
        bool doubts_redis;
        bool has_reached_redis;
        bool has_read_feed;
        bool has_more; /* the next pass follows with no pause */
    } pass;

    int64_t layout_at;
    int64_t watched_since;
    bool lacked_feed;
    struct pace redis_probes;
    struct pace mysql_probes;
    struct recovery recovery;
    struct entity_state {
        int64_t due_at[COUNT_OF(table)];
        uint64_t shape;
        struct redis_scan audit_scan;
        struct idset_cursor pins;
        struct agenda_work agenda;
    } states[CONFIG_MAX_ENTITIES];
};

/* Until a survey has succeeded, nothing shows that Redis's entries fit the entities' layout. */
static bool check_layout(struct tasks *tasks, int64_t now)
{
    struct error error;
    if (now < tasks->layout_at)
        return false;
    enum layout_verdict verdict = layout_check(tasks->config, &error);
    if (verdict == LAYOUT_CLASHES) {
        log_seldom("leaving Redis alone: %s", error.text);
        tasks->layout_at = now + SECOND;
    }
    if (verdict != LAYOUT_AGREES)
        health_raise(tasks->backends.health, FAULT_REDIS, error.text);
    return verdict == LAYOUT_AGREES;
}

static void survey_redis(const struct turn *turn)
{
    turn->tasks->pass.has_reached_redis =
        (turn->backends->health->redis_identity || check_layout(turn->tasks, turn->now)) &&
        recovery_survey(turn->backends, turn->tasks->entities);
}

static void probe_mysql(const struct turn *turn)
{
    if (!policy_may_probe(&turn->tasks->mysql_probes, turn->now))
        return;
    uint64_t ticket = health_ticket(turn->backends->health, FAULT_MYSQL);
    if (db_run(turn->backends->db, "DO 0") || backends_mysql_failed(turn->backends)) {
        check_format(turn); /* before writes are let through */
        health_clear(turn->backends->health, FAULT_MYSQL, ticket);
    }
}

static void check_format(const struct turn *turn)
{
    feed_check_format(turn->backends);
}

/* Describes the table again, and passes that on to the workers. */
static void describe(const struct turn *turn)
{
    const struct table *before = turn->entity->table;
    if (!select_description(turn->backends->db, turn->entity)) {
        backends_mysql_failed(turn->backends);
        return;
    }
    const struct table *after = turn->entity->table;
    if (after != before && after->missing)
        log_warning("table %s has no column \"%s\"; serving the others", after->sql_name,
                    after->missing);
    description_share(turn->backends->node, turn->entity);
    /* The next table's description may be slow, and old entries must not be served meanwhile. */
    if (turn->tasks->pass.has_reached_redis)
        check_shape(turn);
}

static void check_shape(const struct turn *turn)
{
    if (!turn->entity->table && health_has(turn->backends->health, FAULT_MYSQL))
        recovery_recall_description(turn->backends, turn->entity);
    if (turn->entity->table)
        recovery_check_shape(turn->backends, turn->entity, &turn->state->shape);
}

static void drain_feed(const struct turn *turn)
{
    struct tasks *tasks = turn->tasks;
    struct health *health = turn->backends->health;
    if (!tasks->pass.has_reached_redis) {
        feed_check_backlog(turn->backends, tasks->entities);
        return;
    }
    uint64_t ticket = health_ticket(health, FAULT_BEHIND);
    int64_t began = clock_steady();
    tasks->lacked_feed |= health->lacks_feed;
    enum feed_progress progress = feed_drain(turn->backends, tasks->entities);
    if (tasks->lacked_feed && !health->lacks_feed)
        recovery_doubt_all(health, "changes have gone unrecorded");
    tasks->lacked_feed = health->lacks_feed;
    if (progress == FEED_DONE) {
        health_clear(health, FAULT_BEHIND, ticket);
        health->drained_at = began;
    }
    tasks->pass.has_read_feed = progress != FEED_FAILED;
    tasks->pass.has_more |= progress == FEED_MORE;
}

/* A replay that is about to begin covers whatever other nodes did before it. */
static bool is_replay_beginning(const struct turn *turn)
{
    return health_has(turn->backends->health, FAULT_REPLAY) &&
           turn->tasks->recovery.ticket != health_ticket(turn->backends->health, FAULT_REPLAY);
}

static void watch_others(const struct turn *turn)
{
    if (!is_replay_beginning(turn))
        recovery_watch_others(turn->backends, turn->tasks->entities, &turn->tasks->watched_since);
}

static void replay(const struct turn *turn)
{
    struct tasks *tasks = turn->tasks;
    if (is_replay_beginning(turn))
        tasks->watched_since = clock_steady();
    tasks->pass.has_more |=
        recovery_step(&tasks->recovery, turn->backends, tasks->entities) == FEED_MORE;
}

/* Closes the breaker once the feed is drained: other nodes may have written without Redis too. */
static void probe_redis(const struct turn *turn)
{
    if (!turn->tasks->pass.has_more && policy_may_probe(&turn->tasks->redis_probes, turn->now) &&
        (redis_probe(turn->backends->redis) || backends_redis_failed(turn->backends)))
        health_clear(turn->backends->health, FAULT_REDIS, turn->tasks->pass.redis_ticket);
}

static void leave_notes(const struct turn *turn)
{
    recovery_leave_notes(turn->backends, turn->entity);
}

static void tend_hot_ids(const struct turn *turn)
{
    turn->tasks->pass.has_more |= hot_step(turn->backends, turn->entity, &turn->state->agenda);
}

static void audit(const struct turn *turn)
{
    if (turn->entity->config->audit_every && turn->entity->table)
        audit_step(&turn->state->audit_scan, turn->backends, turn->tasks->entities, turn->entity);
}

static void prune(const struct turn *turn)
{
    if (feed_prune(turn->backends, turn->entity) == FEED_MORE) {
        *turn->due_at = turn->now;
        turn->tasks->pass.has_more = true;
    }
}

/* Keeps the ids of the `pin` setting hot. It checks one batch a pass, and rests at their end. */
static void restore_pins(const struct turn *turn)
{
    int64_t ids[LOAD_MAX_IDS];
    size_t count = idset_next(&turn->entity->config->pin, &turn->state->pins, ids, LOAD_MAX_IDS);
    bool has_pinned = pin_restore(turn->backends, turn->entity, ids, count);
    if (count < LOAD_MAX_IDS) {
        turn->state->pins = (struct idset_cursor){0};
    } else {
        *turn->due_at = turn->now;
        turn->tasks->pass.has_more |= has_pinned;
    }
}

static void count_hot_ids(const struct turn *turn)
{
    size_t pinned = 0;
    size_t promoted = 0;
    for (size_t i = 0; i < turn->tasks->entities->count; i++) {
        pinned += turn->tasks->states[i].agenda.pinned_count;
        promoted += turn->tasks->states[i].agenda.promoted_count;
    }
    counter_set(COUNT_HOT_PINNED, pinned);
    counter_set(COUNT_HOT_PROMOTED, promoted);
}

static unsigned conditions_now(const struct pass *pass, const struct health *health)
{
    return (health_has(health, FAULT_REDIS) ? 0U : REDIS_UP) |
           (pass->doubts_redis ? REDIS_DOUBTED : 0U) |
           (pass->has_reached_redis ? REDIS_REACHED : 0U) |
           (health_trust(health) ? REDIS_TRUSTED : 0U) |
           (health_has(health, FAULT_MYSQL) ? MYSQL_AWAY : MYSQL_UP) |
           (health->lacks_feed ? 0U : HAS_FEED) | (pass->has_read_feed ? FEED_READ : 0U);
}

int64_t tasks_run(struct tasks *tasks)
{
    const struct health *health = tasks->backends.health;
    int64_t now = clock_steady();
    tasks->pass = (struct pass){health_ticket(health, FAULT_REDIS), .has_reached_redis = true};
    tasks->pass.doubts_redis = health_has(health, FAULT_REDIS);
    for (size_t row = 0; row < COUNT_OF(table); row++) {
        for (size_t i = 0; i < (table[row].once_for == ENTITY ? tasks->entities->count : 1); i++) {
            struct entity *entity = &tasks->entities->items[i];
            int64_t *due_at = &tasks->states[i].due_at[row];
            bool is_audit = table[row].period == AUDIT_EVERY;
            int64_t period = is_audit ? entity->config->audit_every : table[row].period;
            if (is_audit && !*due_at) /* the only task that does not run at the start */
                *due_at = now + period;
            if (now < *due_at || table[row].conditions & ~conditions_now(&tasks->pass, health))
                continue;
            *due_at = now + period;
            table[row].run(
                &(struct turn){tasks, &tasks->backends, entity, &tasks->states[i], now, due_at});
        }
    }
    return tasks->pass.has_more ? 0 : PASS_PAUSE;
}

struct tasks *tasks_new(const struct config *config, struct entities *entities, struct node *node)
{
    struct tasks *tasks = NEW(struct tasks, 1);
    tasks->config = config;
    tasks->entities = entities;
    tasks->watched_since = clock_steady();
    backends_open(&tasks->backends, config, node, false);
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    backends_close(&tasks->backends);
    free(tasks);
}
