#include "http/sync.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "http/reply.h"

#include <event2/event.h>
#include <stdlib.h>

struct waiter {
    struct request *request;
    int64_t goal;
};

/*
 * Returns the first entity that is cached although neither triggers nor the binlog report its
 * changes, or NULL.
 */
static const struct entity *find_unfollowed(const struct worker *worker)
{
    for (size_t i = 0; i < worker->entities->source_count; i++) {
        const struct sync_state *state = &worker->health->sync_states[i];
        if (state->is_ttl_only && !state->bypass)
            return &worker->entities->items[i];
    }
    return NULL;
}

static void reply_synced(struct request *request)
{
    const struct health *health = request->worker->health;
    const struct entity *unfollowed = find_unfollowed(request->worker);
    if (health->server_bypass)
        reply_refusal(request, STATUS_CONFLICT, "%s", bypass_explain(health->server_bypass));
    else if (health->replica)
        reply_refusal(request, STATUS_CONFLICT,
                      "this node has applied all that its replica has, but cannot tell whether the "
                      "replica has every change of its source");
    else if (health->feed == FEED_NONE)
        reply_refusal(request, STATUS_CONFLICT,
                      "with feed = none, changes by other programs cannot be seen; purge them");
    else if (unfollowed)
        reply_refusal(request, STATUS_CONFLICT,
                      "%s has no triggers, so changes by other programs cannot be seen; run "
                      "\"shopcache migrate\", or purge it",
                      unfollowed->config->name);
    else
        reply_success(request, REPLY_PRIVATE, SPAN(""));
}

static void reply_unsynced(struct request *request)
{
    const struct worker *worker = request->worker;
    size_t index = worker->health->unsynced_entity;
    if (worker->is_stopping)
        reply_refusal(request, STATUS_UNAVAILABLE,
                      "not synced: this worker is stopping; try again");
    else if (health_is_open(worker->health, BREAKER_MYSQL))
        reply_refusal(request, STATUS_UNAVAILABLE, "not synced: MySQL is down");
    else if (index < worker->entities->count)
        reply_refusal(request, STATUS_UNAVAILABLE,
                      "not synced: the feed has not caught up with %s; its table may be locked, or "
                      "have a backlog",
                      worker->entities->items[index].source->config->name);
    else
        reply_refusal(request, STATUS_UNAVAILABLE,
                      "not synced: a reload is still under way, or the keeper hangs");
}

/* The keeper is another process, so the worker polls shared memory. */
static void poll_keeper(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct waiter *waiter = argument;
    struct worker *worker = waiter->request->worker;
    int64_t waited = clock_steady() - waiter->goal;
    if (node_synced_at(worker->node) >= waiter->goal) {
        reply_synced(waiter->request);
    } else if (waited >= SYNC_TIMEOUT || worker->is_stopping) {
        reply_unsynced(waiter->request);
    } else {
        int64_t pause = policy_retry_pause(waited / 8, SYNC_TIMEOUT);
        if (event_base_once(worker->loop, -1, EV_TIMEOUT, poll_keeper, waiter,
                            CLOCK_TIMEVAL(pause)))
            abort();
        return;
    }
    free(waiter);
}

void sync_respond(struct request *request)
{
    struct node *node = request->worker->node;
    struct waiter *waiter = NEW(struct waiter, 1);
    /*
     * Aim at the next millisecond: in this one, the keeper may have polled before the client's
     * commit. Also wait until nginx has stopped serving a killed master's response file.
     */
    *waiter = (struct waiter){request, MAX(clock_steady() + 1, node->old_responses_end_at)};
    shared_raise(&node->sync_wanted, waiter->goal);
    poll_keeper(-1, 0, waiter);
}
