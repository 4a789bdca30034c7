#include "keeper/tasks.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "cache/policy.h"
#include "feed/prune.h"
#include "feed/sync.h"
#include "feed/tail.h"
#include "hot/hot.h"
#include "hot/pin.h"
#include "keeper/audit.h"
#include "keeper/survey.h"
#include "shm/counters.h"

/* The pause between passes, in ms. It grows because a pass costs a little for each entity. */
#define PASS_PAUSE(entities) MAX(50, (int64_t)(entities) / 4)
/* Special values for a task's period. */
#define EACH_PASS 0
#define AUDIT_EVERY (-1) /* the entity's audit_every setting */

/* An entity whose table was locked is skipped for this long, so that others get a turn. */
#define LOCKED_BACKOFF (2 * SECOND)

/* What must hold for a task to run. A task that is due waits until all its conditions hold. */
enum condition {
    LACKS_REDIS = 1 << 0,    /* a primary's breaker is open */
    MYSQL_UP = 1 << 1,       /* MySQL's breaker is closed */
    MYSQL_DOWN = 1 << 2,     /* MySQL's breaker is open */
    HAS_LOG = 1 << 3,        /* there is a change table to follow */
    SCHEMA_CHANGED = 1 << 4, /* the feed has met a change of the schema */
    SERVED = 1 << 5,         /* a Redis primary serves the entity */
    WRITABLE = 1 << 6,       /* MySQL is up, and is the primary */
    TRIGGERS = 1 << 7,       /* feed = triggers */
    BINLOG = 1 << 8,         /* feed = binlog */
};

/* One run of a task. */
struct turn {
    struct tasks *tasks;
    struct backends *backends;
    struct entity *entity; /* for a NODE task, this and `state` are those of the first entity */
    struct entity_state *state;
    int64_t now;
    int64_t *due_at; /* a period from now; the task may move it */
};

typedef void task(const struct turn *turn);
static task survey_redis, probe_redis, probe_mysql, watch_tables, stamp_changes, read_binlog,
    follow_log, flush, save_description, maintain_hot_ids, audit, prune, restore_pins,
    count_hot_ids;

/*
 * In each pass, a thread runs its own tasks in this order. Only the maintenance thread reads an
 * entity's rows.
 */
static const struct {
    task *run;
    enum role thread;
    enum {
        NODE,
        SOURCE, /* each [entity] */
        ENTITY  /* each list and lookup too */
    } once_for;
    int64_t period;
    unsigned conditions;
} table[] = {
    // clang-format off
    {survey_redis,     ROLE_SURVEY, NODE,   250,         0},
    {probe_redis,      ROLE_SURVEY, NODE,   EACH_PASS,   LACKS_REDIS},

    {probe_mysql,      ROLE_FEED,   NODE,   EACH_PASS,   MYSQL_DOWN},
    {watch_tables,     ROLE_FEED,   NODE,   SECOND,      MYSQL_UP},
    {stamp_changes,    ROLE_FEED,   NODE,   EACH_PASS,   WRITABLE | TRIGGERS},
    {read_binlog,      ROLE_FEED,   NODE,   EACH_PASS,   MYSQL_UP | BINLOG},
    {watch_tables,     ROLE_FEED,   NODE,   EACH_PASS,   MYSQL_UP | SCHEMA_CHANGED},
    {follow_log,       ROLE_FEED,   NODE,   EACH_PASS,   0},
    {flush,            ROLE_FEED,   NODE,   EACH_PASS,   0},

    {save_description, ROLE_MAINTENANCE, SOURCE, 2 * SECOND,  MYSQL_UP | SERVED},
    {maintain_hot_ids, ROLE_MAINTENANCE, ENTITY, EACH_PASS,   SERVED},
    {audit,            ROLE_MAINTENANCE, ENTITY, AUDIT_EVERY, MYSQL_UP | SERVED},
    {prune,            ROLE_MAINTENANCE, SOURCE, 2 * SECOND,  WRITABLE | TRIGGERS | HAS_LOG},
    {restore_pins,     ROLE_MAINTENANCE, ENTITY, SECOND,      MYSQL_UP | SERVED},
    {count_hot_ids,    ROLE_MAINTENANCE, NODE,   EACH_PASS,   0},
    // clang-format on
};

struct tasks {
    struct entities *entities;
    struct backends backends;
    bool has_more; /* the next pass follows with no pause */
    struct pace probes;
    struct survey *survey; /* NULL except on the survey thread */
    struct feed *feed;     /* NULL except on the feed thread */
    struct entity_state {
        int64_t due_at[COUNT_OF(table)];
        int64_t backoff_until;
        struct pruning pruning;
        struct scan audit_scan;
        struct idset_cursor pins;
        struct schedule_work schedule;
    } states[CONFIG_MAX_ENTITIES];
};

static void survey_redis(const struct turn *turn)
{
    if (!health_lacks_redis(turn->backends->health))
        survey_run(turn->tasks->survey, turn->now);
}

static void probe_redis(const struct turn *turn)
{
    if (policy_may_probe(&turn->tasks->probes, turn->now))
        survey_run(turn->tasks->survey, turn->now);
}

static void probe_mysql(const struct turn *turn)
{
    if (!policy_may_probe(&turn->tasks->probes, turn->now))
        return;
    uint64_t ticket = health_ticket(turn->backends->health, BREAKER_MYSQL);
    /* Check the server before the breaker lets writes through: it may be a different one now. */
    if (feed_watch(turn->tasks->feed))
        health_close(turn->backends->health, BREAKER_MYSQL, ticket);
}

static void watch_tables(const struct turn *turn)
{
    feed_watch(turn->tasks->feed);
}

static void stamp_changes(const struct turn *turn)
{
    turn->tasks->has_more |= feed_stamp(turn->tasks->feed);
}

static void read_binlog(const struct turn *turn)
{
    turn->tasks->has_more |= tail_run(turn->tasks->feed);
}

static void follow_log(const struct turn *turn)
{
    turn->tasks->has_more |= feed_follow(turn->tasks->feed);
}

static void flush(const struct turn *turn)
{
    turn->tasks->has_more |= sweeps_run(&turn->tasks->feed->sweeps, turn->backends);
}

static void save_description(const struct turn *turn)
{
    description_save(turn->backends, turn->entity);
}

static void maintain_hot_ids(const struct turn *turn)
{
    turn->tasks->has_more |= hot_step(turn->backends, turn->entity, &turn->state->schedule);
}

static void audit(const struct turn *turn)
{
    if (turn->entity->config->audit_every)
        audit_step(&turn->state->audit_scan, turn->backends, turn->entity);
}

static void prune(const struct turn *turn)
{
    if (prune_step(&turn->state->pruning, turn->backends, turn->entity, turn->now)) {
        *turn->due_at = turn->now;
        turn->tasks->has_more = true;
    }
}

/*
 * Keeps the ids of the `pin` setting hot. It checks one batch in each pass, and waits for the
 * task's period only after the last batch.
 */
static void restore_pins(const struct turn *turn)
{
    struct entity *entity = turn->entity;
    const struct idset *pin = &entity->config->pin;
    struct idset_cursor *cursor = &turn->state->pins;
    struct texts ids = {0};
    struct error error;
    if (!id_take_from_set(entity->table, pin, cursor, &ids,
                          load_room(turn->backends->health, entity), &error))
        log_seldom("the pin setting of %s has %s", entity->config->name, error.text);
    bool has_pinned = pin_restore(turn->backends, entity, ids.items, ids.count);
    texts_free(&ids);
    if (cursor->range == pin->range_count && cursor->key == pin->keys.count) {
        *cursor = (struct idset_cursor){0};
    } else {
        *turn->due_at = turn->now;
        turn->tasks->has_more |= has_pinned;
    }
}

static void count_hot_ids(const struct turn *turn)
{
    size_t pinned = 0;
    size_t promoted = 0;
    for (size_t i = 0; i < turn->tasks->entities->count; i++) {
        pinned += turn->tasks->states[i].schedule.pinned_count;
        promoted += turn->tasks->states[i].schedule.promoted_count;
    }
    counter_set(COUNT_HOT_PINNED, pinned);
    counter_set(COUNT_HOT_PROMOTED, promoted);
}

static bool is_served(const struct health *health, const struct entity *entity)
{
    for (size_t primary = 0; entity->table && primary < health->primary_count; primary++)
        if (health->sync_states[entity->index].services[primary] == SERVICE_ON &&
            !health_is_open(health, primary))
            return true;
    return false;
}

static unsigned conditions_now(const struct tasks *tasks, const struct entity *entity)
{
    const struct health *health = tasks->backends.health;
    unsigned up = health->server_bypass ? MYSQL_UP : MYSQL_UP | WRITABLE;
    return (health_lacks_redis(health) ? LACKS_REDIS : 0U) |
           (health_is_open(health, BREAKER_MYSQL) ? MYSQL_DOWN : up) |
           (config_has_binlog(entity->config->mysql) ? BINLOG : TRIGGERS) |
           (health->feed == FEED_ON ? HAS_LOG : 0U) |
           (tasks->feed && tasks->feed->needs_watch ? SCHEMA_CHANGED : 0U) |
           (is_served(health, entity) ? SERVED : 0U);
}

static void run_task(struct tasks *tasks, size_t row, size_t index, int64_t now)
{
    struct entity *entity = &tasks->entities->items[index];
    struct entity_state *state = &tasks->states[index];
    bool is_audit = table[row].period == AUDIT_EVERY;
    bool is_for_entity = table[row].once_for != NODE;
    int64_t period = is_audit ? entity->config->audit_every : table[row].period;
    if (is_audit && !state->due_at[row]) /* the only task that does not run at the start */
        state->due_at[row] = now + period;
    if (now < state->due_at[row] || (is_for_entity && now < state->backoff_until) ||
        table[row].conditions & ~conditions_now(tasks, entity))
        return;
    state->due_at[row] = now + period;
    db_forget_fault(tasks->backends.db);
    table[row].run(
        &(struct turn){tasks, &tasks->backends, entity, state, now, &state->due_at[row]});
    if (is_for_entity && db_fault(tasks->backends.db) == DB_BUSY)
        state->backoff_until = clock_steady() + LOCKED_BACKOFF;
}

int64_t tasks_run(struct tasks *tasks)
{
    int64_t now = clock_steady();
    tasks->has_more = false;
    if (tasks->feed)
        sync_begin(tasks->feed, now);
    for (size_t row = 0; row < COUNT_OF(table); row++) {
        size_t count = table[row].once_for == ENTITY   ? tasks->entities->count
                       : table[row].once_for == SOURCE ? tasks->entities->source_count
                                                       : 1;
        for (size_t i = 0; table[row].thread == tasks->backends.role && i < count; i++)
            run_task(tasks, row, i, now);
    }
    int64_t pause = tasks->has_more ? 0 : PASS_PAUSE(tasks->entities->count);
    return tasks->feed ? sync_finish(tasks->feed, pause) : pause;
}

void tasks_pause(struct tasks *tasks, int64_t pause)
{
    if (tasks->feed && tasks->feed->tail)
        tail_pause(tasks->feed, pause);
    else
        clock_sleep(pause);
}

struct tasks *tasks_new(enum role role, const struct config *config, struct entities *entities,
                        struct node *node, struct health *health)
{
    struct tasks *tasks = NEW(struct tasks, 1);
    tasks->entities = entities;
    backends_open(&tasks->backends, config, node, health);
    tasks->backends.role = role;
    db_never_wait_for_tables(tasks->backends.db);
    tasks->survey = role == ROLE_SURVEY ? survey_new(config, health) : NULL;
    tasks->feed = role == ROLE_FEED ? feed_new(&tasks->backends, entities) : NULL;
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    if (tasks->survey)
        survey_free(tasks->survey);
    if (tasks->feed)
        feed_free(tasks->feed);
    backends_close(&tasks->backends);
    free(tasks);
}
