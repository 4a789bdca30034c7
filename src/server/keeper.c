/* The keeper, one for each node. Its loop listens to Redis while a thread does what may block. */
#include "server/child.h"

#include "base/clock.h"
#include "cache/notices.h"
#include "cache/upkeep.h"
#include "server/signals.h"

#include <pthread.h>
#include <unistd.h>

struct keeper {
    const struct child_setup *setup;
    struct entities *entities;
    struct event_base *loop;
    atomic_bool is_stopping;
    _Atomic int64_t passed_at; /* the end of the last pass, or 0 */
};

static void *upkeep_thread(void *argument)
{
    struct keeper *keeper = argument;
    const struct child_setup *setup = keeper->setup;
    struct upkeep *upkeep = upkeep_new(setup->config, keeper->entities, setup->node);
    while (!keeper->is_stopping) {
        int64_t pause = upkeep_pass(upkeep);
        *setup->heartbeat = keeper->passed_at = clock_steady();
        clock_sleep(pause);
    }
    upkeep_free(upkeep);
    return NULL;
}

/* A pass may wait out many timeouts. The heart stops only when no number of them explains it. */
static void beat(struct keeper *keeper, int64_t started)
{
    const struct config *config = keeper->setup->config;
    int64_t patience =
        10 * (config->mysql.timeout + config->redis.timeout) * (int64_t)config->entity_count;
    int64_t now = clock_steady();
    if (now - MAX(keeper->passed_at, started) < patience)
        *keeper->setup->heartbeat = keeper->passed_at ? now : -now;
}

static void on_signal(evutil_socket_t signals, short what, void *argument)
{
    struct keeper *keeper = argument;
    (void)what;
    for (int number; (number = signals_take(signals));)
        if (number == SIGTERM || number == SIGQUIT)
            keeper->is_stopping = true;
}

void keeper_run(const struct child_setup *setup)
{
    close(setup->listener);
    struct keeper keeper = {setup, entities_new(setup->config), must_have(event_base_new()), false,
                            0};
    int signals = signals_open();
    struct event *signal_event =
        must_have(event_new(keeper.loop, signals, EV_READ | EV_PERSIST, on_signal, &keeper));
    event_add(signal_event, NULL);
    struct notices *notices = notices_new(setup->config, keeper.entities, setup->node, keeper.loop);
    int64_t started = clock_steady();
    while (!notices_have_begun(notices)) {
        event_base_loop(keeper.loop, EVLOOP_ONCE);
        beat(&keeper, started);
    }

    pthread_t thread;
    if (pthread_create(&thread, NULL, upkeep_thread, &keeper))
        abort();
    while (!keeper.is_stopping) {
        event_base_loop(keeper.loop, EVLOOP_ONCE);
        beat(&keeper, started);
    }
    pthread_join(thread, NULL);

    notices_free(notices);
    event_free(signal_event);
    close(signals);
    event_base_free(keeper.loop);
    entities_free(keeper.entities);
}
