#include "keeper/tasks.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "cache/policy.h"
#include "feed/follow.h"
#include "feed/sync.h"
#include "feed/watch.h"
#include "hmdp/feed/java_scan.h"
#include "hot/hot.h"
#include "hot/pin.h"
#include "keeper/audit.h"
#include "keeper/survey.h"
#include "shm/counters.h"

#define PASS_PAUSE 45
#define EACH_PASS 0

/* An entity whose table was locked is skipped for this long, so that others get a turn. */
#define LOCKED_BACKOFF (2 * SECOND)

/* What must hold for a task to run. A task that is due waits until all its conditions hold. */
enum condition {
    LACKS_REDIS = 1 << 0, /* a primary's breaker is open */
    MYSQL_UP = 1 << 1,    /* MySQL's breaker is closed */
    MYSQL_DOWN = 1 << 2,  /* MySQL's breaker is open */
    NEEDS_WATCH = 1 << 3, /* the feed has met a change of the schema, or a sync has begun */
    HAS_FEED = 1 << 4,    /* a feed has been chosen, and the server is one that it can follow */
    SERVED = 1 << 5,      /* a Redis primary may be read */
};

/* One run of a task. */
struct turn {
    struct tasks *tasks;
    struct backends *backends;
    struct entity *entity; /* for a NODE task, this and `state` are those of the first entity */
    struct entity_state *state;
    int64_t now;
};

typedef void task(const struct turn *turn);
static task survey_redis, probe_redis, probe_mysql, watch_tables, poll_feed, follow_log,
    scan_for_java, refresh_entity, save_description, maintain_hot_ids, audit, restore_pins,
    count_hot_ids;

/*
 * In each pass, a thread runs its own tasks in this order. Only the maintenance thread reads an
 * entity's rows. An idle entity must cost Redis nothing, so a task that runs for EACH entity sends
 * a command only when it knows of work, and whatever has to be polled goes IN_TURN.
 */
static const struct {
    task *run;
    enum role thread;
    enum {
        NODE,
        EACH,   /* entity, list, lookup and query that is served */
        IN_TURN /* one of those in each period */
    } once_for;
    int64_t period;
    unsigned conditions;
} table[] = {
    // clang-format off
    {survey_redis,     ROLE_SURVEY, NODE, 250,       0},
    {probe_redis,      ROLE_SURVEY, NODE, EACH_PASS, LACKS_REDIS},

    {probe_mysql,      ROLE_FEED,   NODE, EACH_PASS, MYSQL_DOWN},
    {watch_tables,     ROLE_FEED,   NODE, SECOND,    MYSQL_UP},
    {poll_feed,        ROLE_FEED,   NODE, EACH_PASS, MYSQL_UP | HAS_FEED},
    {watch_tables,     ROLE_FEED,   NODE, EACH_PASS, MYSQL_UP | NEEDS_WATCH},
    {follow_log,       ROLE_FEED,   NODE, EACH_PASS, 0},
    {scan_for_java,    ROLE_FEED,   NODE, EACH_PASS, SERVED},

    {refresh_entity,   ROLE_MAINTENANCE, IN_TURN, 250,       SERVED},
    {save_description, ROLE_MAINTENANCE, EACH,    EACH_PASS, MYSQL_UP | SERVED},
    {maintain_hot_ids, ROLE_MAINTENANCE, EACH,    EACH_PASS, SERVED},
    {audit,            ROLE_MAINTENANCE, EACH,    EACH_PASS, MYSQL_UP | SERVED},
    {restore_pins,     ROLE_MAINTENANCE, EACH,    EACH_PASS, MYSQL_UP | SERVED},
    {count_hot_ids,    ROLE_MAINTENANCE, NODE,    EACH_PASS, 0},
    // clang-format on
};

struct tasks {
    struct entities *entities;
    struct backends backends;
    bool has_more; /* the next pass follows with no pause */
    int64_t due_at[COUNT_OF(table)];
    size_t next_in_turn;
    struct pace probes;
    struct survey *survey; /* NULL except on the survey thread */

    /* NULL except on the feed thread. */
    struct feed *feed;
    struct follower *follower;
    struct java_scan java_scans[TOPOLOGY_MAX_PRIMARIES];

    int64_t audit_queue_ends_at;
    struct entity_state {
        int64_t backoff_until;
        const struct table *saved; /* the description that Redis has been given */
        struct schedule_work schedule;
        struct audit_progress audit;
        struct idset_cursor pins;
        int64_t pins_due_at;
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

/* A node that has started without MySQL takes the tables' descriptions from Redis. */
static void recall_descriptions(const struct turn *turn)
{
    const struct entities *entities = turn->tasks->entities;
    for (size_t i = 0; i < entities->count && !turn->backends->health->scope; i++)
        if (!entities->items[i].table && entities->items[i].source == &entities->items[i])
            description_recall(turn->backends, &entities->items[i]);
}

static void probe_mysql(const struct turn *turn)
{
    if (!policy_may_probe(&turn->tasks->probes, turn->now))
        return;
    uint64_t ticket = health_ticket(turn->backends->health, BREAKER_MYSQL);
    /* Check the server before the breaker lets writes through: it may be a different one now. */
    if (watch_run(turn->tasks->feed))
        health_close(turn->backends->health, BREAKER_MYSQL, ticket);
    else
        recall_descriptions(turn);
}

static void watch_tables(const struct turn *turn)
{
    if (!watch_run(turn->tasks->feed) && backends_mysql_is_down(turn->backends))
        recall_descriptions(turn);
}

static void poll_feed(const struct turn *turn)
{
    turn->tasks->has_more |= turn->tasks->feed->ops->poll(turn->tasks->feed);
}

static void follow_log(const struct turn *turn)
{
    turn->tasks->has_more |= follow_pass(turn->tasks->follower);
}

static void scan_for_java(const struct turn *turn)
{
    for (size_t i = 0; i < store_count(turn->backends); i++) {
        struct advance *advance = turn->tasks->follower->primaries[i];
        if (advance && advance->view.is_valid && turn->backends->health->lineages[i])
            java_scan_step(&turn->tasks->java_scans[i], &advance->view);
    }
}

/* Makes up for what Redis may have lost, and finds the work that a dead node has left. */
static void refresh_entity(const struct turn *turn)
{
    turn->state->saved = NULL;
    turn->state->schedule.next_due = 0;
}

static void save_description(const struct turn *turn)
{
    if (turn->entity->source != turn->entity || turn->state->saved == turn->entity->table)
        return;
    turn->state->saved = turn->entity->table;
    description_save(turn->backends, turn->entity);
}

static void maintain_hot_ids(const struct turn *turn)
{
    turn->tasks->has_more |= hot_step(turn->backends, turn->entity, &turn->state->schedule);
}

static void audit(const struct turn *turn)
{
    if (audit_is_due(&turn->state->audit, &turn->tasks->audit_queue_ends_at, turn->entity,
                     turn->now))
        audit_step(&turn->state->audit, turn->backends, turn->tasks->entities, turn->entity);
}

/*
 * Keeps the ids of the `pin` setting hot. It checks one batch in each pass, and waits for a second
 * after the last batch.
 */
static void restore_pins(const struct turn *turn)
{
    struct entity *entity = turn->entity;
    const struct idset *pin = &entity->config->pin;
    struct idset_cursor *cursor = &turn->state->pins;
    struct texts ids = {0};
    struct error error;
    if (!pin->count || turn->now < turn->state->pins_due_at)
        return;
    if (!id_take_from_set(entity->table, pin, cursor, &ids,
                          load_room(turn->backends->health, entity), &error))
        log_seldom("the pin setting of %s has %s", entity->config->name, error.text);
    bool has_pinned = pin_restore(turn->backends, entity, ids.items, ids.count);
    texts_free(&ids);
    if (cursor->range == pin->range_count && cursor->key == pin->keys.count) {
        *cursor = (struct idset_cursor){0};
        turn->state->pins_due_at = turn->now + SECOND;
    } else {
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

static unsigned conditions_now(const struct tasks *tasks)
{
    const struct health *health = tasks->backends.health;
    const struct feed *feed = tasks->feed;
    bool is_served = false;
    for (size_t primary = 0; !is_served && primary < health->primary_count; primary++)
        is_served = health_trusts(health, primary);
    return (health_lacks_redis(health) ? LACKS_REDIS : 0U) |
           (health_is_open(health, BREAKER_MYSQL) ? MYSQL_DOWN : MYSQL_UP) |
           (feed && feed->needs_watch ? NEEDS_WATCH : 0U) |
           (feed && feed->ops && !feed->primacy.bypass ? HAS_FEED : 0U) | (is_served ? SERVED : 0U);
}

static void run_for(struct tasks *tasks, size_t row, size_t index, int64_t now)
{
    struct entity *entity = &tasks->entities->items[index];
    struct entity_state *state = &tasks->states[index];
    bool is_for_entity = table[row].once_for != NODE;
    enum bypass_reason bypass = tasks->backends.health->sync_states[index].bypass;
    if (is_for_entity && (!entity->table || bypass == BYPASS_TABLE || bypass > BYPASS_LAG ||
                          now < state->backoff_until))
        return;
    db_forget_fault(tasks->backends.db);
    table[row].run(&(struct turn){tasks, &tasks->backends, entity, state, now});
    if (is_for_entity && db_fault(tasks->backends.db) == DB_BUSY)
        state->backoff_until = clock_steady() + LOCKED_BACKOFF;
}

static void run_task(struct tasks *tasks, size_t row, int64_t now)
{
    if (now < tasks->due_at[row] || table[row].conditions & ~conditions_now(tasks))
        return;
    tasks->due_at[row] = now + table[row].period;
    if (table[row].once_for == IN_TURN)
        run_for(tasks, row, tasks->next_in_turn++ % tasks->entities->count, now);
    else
        for (size_t i = 0; i < (table[row].once_for == EACH ? tasks->entities->count : 1); i++)
            run_for(tasks, row, i, now);
}

int64_t tasks_run(struct tasks *tasks)
{
    int64_t now = clock_steady();
    tasks->has_more = false;
    if (tasks->feed)
        sync_begin(tasks->feed, now);
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row].thread == tasks->backends.role)
            run_task(tasks, row, now);
    int64_t pause = tasks->has_more ? 0 : PASS_PAUSE;
    return tasks->feed ? sync_finish(tasks->feed, pause) : pause;
}

void tasks_pause(struct tasks *tasks, int64_t pause)
{
    if (tasks->feed && tasks->feed->ops)
        tasks->feed->ops->pause(tasks->feed, pause);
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
    tasks->follower = tasks->feed ? follow_new(tasks->feed) : NULL;
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    if (tasks->survey)
        survey_free(tasks->survey);
    if (tasks->feed) {
        follow_free(tasks->follower);
        feed_free(tasks->feed);
    }
    for (size_t i = 0; i < COUNT_OF(tasks->java_scans); i++)
        java_scan_free(&tasks->java_scans[i]);
    backends_close(&tasks->backends);
    free(tasks);
}
