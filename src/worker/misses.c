#include "worker/misses.h"

#include "base/clock.h"
#include "cache/policy.h"

struct misses {
    const struct config *config;
    struct loaders *loaders;
    struct event *dispatcher;
    TAILQ_HEAD(, miss) waiting;
    size_t waiting_count;
    size_t batches_out;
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

static void finish_batch(struct job *job)
{
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    struct misses *misses = batch->misses;
    size_t absent = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        absent += batch->rows.loads[i].entry.state == ENTRY_NO_ROW;
        batch->members[i]->done(batch->members[i], &batch->rows.loads[i]);
    }
    load_clear(&batch->rows);
    free(batch);
    policy_count_absent(&misses->flood, absent, clock_steady());
    misses->batches_out--;
    event_active(misses->dispatcher, EV_TIMEOUT, 0);
}

static void take_out(struct misses *misses, struct miss *miss)
{
    TAILQ_REMOVE(&misses->waiting, miss, queue);
    misses->waiting_count--;
}

/* Hands the oldest miss, and the others of its entity, to a loader thread. */
static void submit_batch(struct misses *misses)
{
    struct miss *next = TAILQ_FIRST(&misses->waiting);
    struct batch *batch = NEW(struct batch, 1);
    struct load_batch *rows = &batch->rows;
    batch->job = (struct job){LANE_LOAD, run_batch, .done = finish_batch};
    batch->misses = misses;
    rows->entity = next->entity;
    rows->purpose = LOAD_FOR_MISS;
    for (struct miss *miss = next; miss && rows->count < LOAD_MAX_IDS; miss = next) {
        next = TAILQ_NEXT(miss, queue);
        if (miss->entity != rows->entity)
            continue;
        take_out(misses, miss);
        batch->members[rows->count] = miss;
        rows->loads[rows->count++] =
            (struct load){miss->id, .bypasses_redis = miss->bypasses_redis};
    }
    misses->batches_out++;
    if (!loaders_submit(misses->loaders, &batch->job))
        finish_batch(&batch->job);
}

/*
 * Runs at the end of a turn of the loop. The next batch grows while every thread is busy, and for
 * a moment during a flood of absent ids, which would otherwise cost a SELECT each.
 */
static void dispatch(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct misses *misses = argument;
    int64_t now = clock_steady();
    for (struct miss *oldest; (oldest = TAILQ_FIRST(&misses->waiting));) {
        int64_t gathering = misses->last_batch_at + policy_gather_time(&misses->flood, now) - now;
        if (now - oldest->since >= misses->config->mysql.timeout) {
            take_out(misses, oldest);
            oldest->done(oldest, &(struct load){.result = LOAD_FAILED});
        } else if (misses->batches_out == config_loader_threads(misses->config)) {
            return;
        } else if (gathering > 0 && misses->waiting_count < LOAD_MAX_IDS) {
            struct timeval pause = clock_timeval(gathering);
            event_add(misses->dispatcher, &pause);
            return;
        } else {
            misses->last_batch_at = now;
            submit_batch(misses);
        }
    }
}

bool misses_add(struct misses *misses, struct miss *miss)
{
    if (misses->waiting_count == MISSES_MAX_WAITING)
        return false;
    miss->since = clock_steady();
    TAILQ_INSERT_TAIL(&misses->waiting, miss, queue);
    misses->waiting_count++;
    event_active(misses->dispatcher, EV_TIMEOUT, 0);
    return true;
}

size_t misses_depth(const struct misses *misses)
{
    return misses->waiting_count;
}

struct misses *misses_new(const struct config *config, struct loaders *loaders,
                          struct event_base *loop)
{
    struct misses *misses = NEW(struct misses, 1);
    misses->config = config;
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
