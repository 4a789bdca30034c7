/* A preforked worker: one event loop, a few loader threads, and one detached rebuild thread. */
#include "server/child.h"

#include "base/clock.h"
#include "http/route.h"
#include "server/fastcgi.h"
#include "server/signals.h"

#include <unistd.h>

#define TICK_PERIOD 100

struct worker {
    const struct child_setup *setup;
    struct cache *cache;
    struct fastcgi *fastcgi;
};

/* Runs on a signal, and otherwise every TICK_PERIOD. */
static void on_tick(evutil_socket_t signals, short what, void *argument)
{
    struct worker *worker = argument;
    (void)what;
    for (int number; (number = signals_take(signals));)
        if (number == SIGTERM || number == SIGQUIT)
            fastcgi_close_idle(worker->fastcgi);
        else if (number == SIGUSR1)
            fastcgi_stop_accepting(worker->fastcgi);
    cache_tick(worker->cache);
    *worker->setup->heartbeat = clock_steady();
    if (fastcgi_has_drained(worker->fastcgi))
        event_base_loopbreak(worker->cache->loop);
}

void worker_run(const struct child_setup *setup)
{
    struct event_base *loop = must_have(event_base_new());
    struct worker worker = {.setup = setup};
    worker.cache = cache_new(setup->config, setup->node, setup->local, loop);
    worker.fastcgi = fastcgi_new(worker.cache, setup->listener, route_request);
    int signals = signals_open();
    struct event *tick =
        must_have(event_new(loop, signals, EV_READ | EV_PERSIST, on_tick, &worker));
    struct timeval period = clock_timeval(TICK_PERIOD);
    event_add(tick, &period);
    *setup->heartbeat = clock_steady();

    event_base_dispatch(loop);

    event_free(tick);
    close(signals);
    fastcgi_free(worker.fastcgi);
    cache_free(worker.cache);
    event_base_free(loop);
}
