#include "keeper/keeper.h"

#include "base/clock.h"
#include "base/signals.h"
#include "keeper/notices.h"
#include "keeper/tasks.h"

#include <pthread.h>
#include <unistd.h>

struct keeper {
    const struct config *config;
    struct node *node;
    _Atomic int64_t *heartbeat;
    struct entities *entities;
    atomic_bool is_stopping;
    _Atomic int64_t passed_at; /* the end of the last pass, or 0 */
};

static void *task_thread(void *argument)
{
    struct keeper *keeper = argument;
    struct tasks *tasks = tasks_new(keeper->config, keeper->entities, keeper->node);
    while (!keeper->is_stopping) {
        int64_t pause = tasks_run(tasks);
        *keeper->heartbeat = keeper->passed_at = clock_steady();
        clock_sleep(pause);
    }
    tasks_free(tasks);
    return NULL;
}

/* Runs the loop once, and moves the heartbeat unless a pass has lasted longer than timeouts can. */
static void run_once(struct keeper *keeper, struct event_base *loop, int64_t started)
{
    const struct config *config = keeper->config;
    int64_t patience =
        10 * (config->mysql.timeout + config->redis.timeout) * (int64_t)config->entity_count;
    event_base_loop(loop, EVLOOP_ONCE);
    int64_t now = clock_steady();
    if (now - MAX(keeper->passed_at, started) < patience)
        *keeper->heartbeat = keeper->passed_at ? now : -now;
}

static void on_signal(evutil_socket_t signals, UNUSED short what, void *argument)
{
    struct keeper *keeper = argument;
    for (int number; (number = signals_take(signals));)
        if (number == SIGTERM || number == SIGQUIT)
            keeper->is_stopping = true;
}

void keeper_run(const struct config *config, struct node *node, _Atomic int64_t *heartbeat)
{
    struct keeper keeper = {config, node, heartbeat, .entities = entities_new(config)};
    struct event_base *loop = must_have(event_base_new());
    int signals = signals_open();
    struct event *signal_event =
        must_have(event_new(loop, signals, EV_READ | EV_PERSIST, on_signal, &keeper));
    event_add(signal_event, NULL);
    struct notices *notices = notices_new(config, keeper.entities, node, loop);
    int64_t started = clock_steady();
    while (!notices_have_begun(notices))
        run_once(&keeper, loop, started);

    pthread_t thread;
    if (pthread_create(&thread, NULL, task_thread, &keeper))
        abort();
    while (!keeper.is_stopping)
        run_once(&keeper, loop, started);
    pthread_join(thread, NULL);

    notices_free(notices);
    event_free(signal_event);
    close(signals);
    event_base_free(loop);
    entities_free(keeper.entities);
}
