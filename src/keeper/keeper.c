#include "keeper/keeper.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "keeper/tasks.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#define TICK_STARTING 2
#define TICK_RUNNING 100

/* Each thread starts when the previous thread has caught up, or after this long. */
#define HEAD_START (2 * SECOND)

/*
 * A block of this size goes back to the kernel when it is freed. malloc would raise its own limit
 * after one large event in the binlog, and then keep 30 MiB.
 */
#define LARGE_BLOCK (1 << 20)

/* The threads, in starting order. Each needs what the previous thread finds out. */
static const enum role roles[] = {ROLE_SURVEY, ROLE_FEED, ROLE_MAINTENANCE};

struct keeper {
    const struct config *config;
    struct node *node;
    struct health *health;
    _Atomic int64_t *heartbeat;
    struct entities *entities;
    atomic_bool is_stopping;
    size_t started;
    int64_t started_at; /* of the last thread */
    struct thread {
        struct keeper *keeper;
        pthread_t id;
        _Atomic int64_t alive_at;  /* the end of its last pass */
        atomic_bool has_caught_up; /* a pass has left nothing to do */
    } threads[COUNT_OF(roles)];
};

static void *task_thread(void *argument)
{
    struct thread *thread = argument;
    struct keeper *keeper = thread->keeper;
    struct tasks *tasks = tasks_new(roles[thread - keeper->threads], keeper->config,
                                    keeper->entities, keeper->node, keeper->health);
    while (!keeper->is_stopping) {
        int64_t pause = tasks_run(tasks);
        thread->alive_at = clock_steady();
        if (pause) {
            thread->has_caught_up = true;
            tasks_pause(tasks, pause);
        }
    }
    tasks_free(tasks);
    return NULL;
}

static void start_next(struct keeper *keeper, int64_t now)
{
    struct thread *thread = &keeper->threads[keeper->started++];
    thread->keeper = keeper;
    thread->alive_at = keeper->started_at = now;
    if (pthread_create(&thread->id, NULL, task_thread, thread))
        abort();
}

/*
 * Updates the heartbeat: `now` once every thread has caught up, and `-now` before. If a thread's
 * pass has outlasted all timeouts, the heartbeat stands still, so that the master kills the keeper.
 * Returns true if the keeper is ready or hangs; in both cases the caller can tick slowly.
 */
static bool beat(struct keeper *keeper, int64_t now)
{
    const struct config *config = keeper->config;
    int64_t hang_limit =
        10 * (config->mysql.timeout + config->redis.timeout) * (int64_t)config->entity_count;
    bool is_ready = keeper->started == COUNT_OF(roles);
    for (size_t i = 0; i < keeper->started; i++) {
        if (now - keeper->threads[i].alive_at >= hang_limit)
            return true;
        is_ready &= keeper->threads[i].has_caught_up;
    }
    if (is_ready && *keeper->heartbeat <= 0)
        log_info("has made its first pass");
    *keeper->heartbeat = is_ready ? now : -now;
    return is_ready;
}

/* Sleeps for up to `pause` ms. Returns true if TERM or QUIT has arrived. */
static bool is_told_to_stop(int signals, int64_t pause)
{
    bool is_told = false;
    poll(&(struct pollfd){signals, POLLIN, 0}, 1, (int)pause);
    for (int number; (number = signals_take(signals));)
        is_told |= number == SIGTERM || number == SIGQUIT;
    return is_told;
}

void keeper_run(const struct config *config, struct node *node, struct health *health,
                _Atomic int64_t *heartbeat)
{
    struct keeper keeper = {config, node, health, heartbeat, .entities = entities_new(config)};
    int signals = signals_open();
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    start_next(&keeper, clock_steady());
    while (!keeper.is_stopping) {
        int64_t now = clock_steady();
        bool is_late = now - keeper.started_at >= HEAD_START;
        if (keeper.started < COUNT_OF(roles) &&
            (keeper.threads[keeper.started - 1].has_caught_up || is_late))
            start_next(&keeper, now);
        keeper.is_stopping =
            is_told_to_stop(signals, beat(&keeper, now) || is_late ? TICK_RUNNING : TICK_STARTING);
    }
    for (size_t i = 0; i < keeper.started; i++)
        pthread_join(keeper.threads[i].id, NULL);
    close(signals);
    entities_free(keeper.entities);
}
