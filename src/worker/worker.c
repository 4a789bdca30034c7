#include "worker/worker.h"

#include "base/clock.h"
#include "base/signals.h"
#include "cache/description.h"
#include "worker/fastcgi.h"
#include "worker/responses.h"

#include <unistd.h>

#define TICK_PERIOD 100

static void adopt_descriptions(struct worker *worker)
{
    for (size_t i = 0; i < worker->entities->count; i++)
        description_adopt(worker->health, &worker->entities->items[i]);
}

void worker_follow_sync(struct worker *worker)
{
    int64_t synced_at = node_synced_at(worker->node);
    if (synced_at != worker->synced_at)
        adopt_descriptions(worker);
    worker->synced_at = synced_at;
}

/* Runs on a signal, and otherwise every TICK_PERIOD. */
static void on_tick(evutil_socket_t signals, UNUSED short what, void *argument)
{
    struct worker *worker = argument;
    for (int number; (number = signals_take(signals));) {
        if (number == SIGTERM || number == SIGQUIT) {
            worker->is_stopping = true;
            fastcgi_close_idle(worker->fastcgi);
        } else if (number == SIGUSR1) {
            fastcgi_stop_accepting(worker->fastcgi);
        }
    }
    int64_t now = clock_steady();
    fastcgi_tick(worker->fastcgi);
    admission_tick(worker->admission);
    rebuilder_tick(worker->rebuilder);
    responses_count_hits(worker);
    adopt_descriptions(worker);
    *worker->heartbeat = now;
    if (fastcgi_has_drained(worker->fastcgi))
        event_base_loopbreak(worker->loop);
}

void worker_run(struct worker *worker, int listener)
{
    const struct config *config = worker->config;
    struct event_base *loop = worker->loop = must_have(event_base_new());
    worker->entities = entities_new(config);
    worker->redis = redis_new(&config->redis, loop, worker->health);
    TAILQ_INIT(&worker->held_back);
    worker->admission = admission_new(config, worker->node, worker->health, loop);
    turns_open(&worker->turns, loop);
    worker->rebuilder = rebuilder_start(config, worker->node, worker->health);
    worker->fastcgi = fastcgi_new(worker, listener);
    int signals = signals_open();
    struct event *tick = must_have(event_new(loop, signals, EV_READ | EV_PERSIST, on_tick, worker));
    event_add(tick, CLOCK_TIMEVAL(TICK_PERIOD));

    on_tick(signals, 0, worker);
    event_base_dispatch(loop);

    event_free(tick);
    close(signals);
    fastcgi_free(worker->fastcgi);
    rebuilder_stop(worker->rebuilder);
    turns_close(&worker->turns);
    admission_free(worker->admission);
    redis_free(worker->redis);
    entities_free(worker->entities);
    buf_free(&worker->copy);
    buf_free(&worker->stored_response);
    buf_free(&worker->entry.row);
    buf_free(&worker->reply_head);
    buf_free(&worker->reply_body);
    for (size_t i = 0; i < COUNT_OF(worker->documents); i++)
        buf_free(&worker->documents[i].text);
    event_base_free(loop);
}
