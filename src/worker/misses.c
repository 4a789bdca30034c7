#include "worker/misses.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "shm/counters.h"

struct misses {
    const struct config *config;
    const struct health *health;
    struct loaders *loaders;
    struct event *dispatcher;
    TAILQ_HEAD(queue, miss) waiting;
    size_t waiting_count;
    struct {
        size_t waiting_count;
        size_t batches_out[LANE_COUNT];
    } entities[CONFIG_MAX_ENTITIES];
    int64_t last_batch_at;
    struct flood flood;
};

struct batch {
    struct job job;
    struct misses *misses;
    struct miss *members[LOAD_MAX_IDS];
    struct load_batch rows;
};

static void run_batch(struct job *job, struct backends *backends)
{
    load_rows(backends, &CONTAINER_OF(job, struct batch, job)->rows);
}

/* Inserts a miss into the queue, which is sorted by deadline. */
static void enqueue(struct misses *misses, struct miss *miss)
{
    struct miss *before = TAILQ_LAST(&misses->waiting, queue);
    while (before && before->deadline > miss->deadline)
        before = TAILQ_PREV(before, queue, queue);
    if (before)
        TAILQ_INSERT_AFTER(&misses->waiting, before, miss, queue);
    else
        TAILQ_INSERT_HEAD(&misses->waiting, miss, queue);
    miss->is_waiting = true;
    misses->waiting_count++;
    misses->entities[miss->entity->index].waiting_count++;
}

/*
 * Completes the batch's misses. A batch that no thread took is dropped at its oldest member's
 * deadline. Its members then go back in the queue, each until its own deadline. So does a miss
 * whose row did not fit in the batch.
 */
static void finish_batch(struct job *job)
{
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    struct misses *misses = batch->misses;
    size_t absent = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        absent += batch->rows.loads[i].entry.state == ENTRY_NO_ROW && !entity_is_query(job->entity);
        if (job->has_run && batch->rows.loads[i].result != LOAD_LEFT_OUT)
            batch->members[i]->done(batch->members[i], &batch->rows.loads[i]);
        else
            enqueue(misses, batch->members[i]);
    }
    misses->entities[job->entity->index].batches_out[job->lane]--;
    load_clear(&batch->rows);
    free(batch);
    policy_count_absent(&misses->flood, absent, clock_steady());
    event_active(misses->dispatcher, EV_TIMEOUT, 0);
}

static void dequeue(struct misses *misses, struct miss *miss)
{
    TAILQ_REMOVE(&misses->waiting, miss, queue);
    miss->is_waiting = false;
    misses->waiting_count--;
    misses->entities[miss->entity->index].waiting_count--;
}

/* Returns the oldest miss whose entity has fewer batches in its lane than there are threads, or
 * NULL. */
static struct miss *choose(const struct misses *misses)
{
    struct miss *miss = NULL;
    TAILQ_FOREACH(miss, &misses->waiting, queue)
        if (misses->entities[miss->entity->index].batches_out[miss->lane] <
            config_loader_threads(misses->config))
            break;
    return miss;
}

/* Submits one batch: `next`, and as many later misses of the same entity and lane as fit. */
static void submit_batch(struct misses *misses, struct miss *next)
{
    size_t room = load_width(misses->health, next->entity);
    struct batch *batch = NEW(struct batch, 1);
    struct load_batch *rows = &batch->rows;
    batch->job =
        (struct job){next->lane, run_batch, finish_batch, next->deadline, .entity = next->entity};
    batch->misses = misses;
    rows->entity = next->entity;
    rows->purpose = LOAD_FOR_MISS;
    for (struct miss *miss = next; miss && rows->count < room; miss = next) {
        next = TAILQ_NEXT(miss, queue);
        if (miss->entity != rows->entity || miss->lane != batch->job.lane)
            continue;
        dequeue(misses, miss);
        batch->members[rows->count] = miss;
        rows->loads[rows->count++] =
            (struct load){miss->id, .bypasses_redis = miss->bypasses_redis};
    }
    misses->entities[rows->entity->index].batches_out[batch->job.lane]++;
    loaders_submit(misses->loaders, &batch->job);
}

void misses_tick(struct misses *misses, int64_t now)
{
    for (struct miss *miss; (miss = TAILQ_FIRST(&misses->waiting)) && now >= miss->deadline;) {
        dequeue(misses, miss);
        miss->done(miss, &(struct load){.result = LOAD_TIMED_OUT});
    }
    counter_set(COUNT_QUEUE_MISSES, misses->waiting_count);
}

/*
 * Submits the waiting misses, at the end of a turn of the loop. Misses accumulate into a larger
 * batch while every thread is busy. They are also held back briefly during a flood of nonexistent
 * ids, which would otherwise cost one SELECT each.
 */
static void dispatch(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct misses *misses = argument;
    int64_t now = clock_steady();
    misses_tick(misses, now);
    for (struct miss *miss; (miss = choose(misses));) {
        int64_t gathering = misses->last_batch_at + policy_gather_time(&misses->flood, now) - now;
        if (gathering > 0 && misses->waiting_count < LOAD_MAX_IDS) {
            event_add(misses->dispatcher, CLOCK_TIMEVAL(gathering));
            return;
        }
        misses->last_batch_at = now;
        submit_batch(misses, miss);
    }
}

static enum lane lane_of(const struct entity_config *config, const char *id)
{
    if (config->is_search)
        return LANE_SEARCH;
    if (config->kind == KIND_LIST)
        return strstr(id, ";current=") ? LANE_PAGE : LANE_LIST;
    return config->kind == KIND_QUERY ? LANE_LIST : LANE_LOAD;
}

bool misses_add(struct misses *misses, struct miss *miss)
{
    if (misses->entities[miss->entity->index].waiting_count >=
        (miss->is_part ? MISSES_MAX_PARTS : MISSES_MAX_WAITING))
        return false;
    miss->lane = lane_of(miss->entity->config, miss->id);
    miss->deadline = clock_steady() + misses->config->mysql.timeout;
    enqueue(misses, miss);
    event_active(misses->dispatcher, EV_TIMEOUT, 0);
    return true;
}

struct misses *misses_new(const struct config *config, const struct health *health,
                          struct loaders *loaders, struct event_base *loop)
{
    struct misses *misses = NEW(struct misses, 1);
    misses->config = config;
    misses->health = health;
    misses->loaders = loaders;
    misses->dispatcher = must_have(evtimer_new(loop, dispatch, misses));
    TAILQ_INIT(&misses->waiting);
    return misses;
}

void misses_free(struct misses *misses)
{
    event_free(misses->dispatcher);
    free(misses);
}
