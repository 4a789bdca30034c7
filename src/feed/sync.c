#include "feed/sync.h"

#include "base/clock.h"

void sync_begin(struct feed *feed, int64_t now)
{
    const struct backends *backends = feed->backends;
    int64_t wanted = backends->node->sync_wanted;
    if (now - feed->sync_goal > SYNC_TIMEOUT)
        feed->sync_goal = 0;
    if (feed->sync_goal || now - wanted > SYNC_TIMEOUT ||
        wanted <= backends->node->synced_at[backends->health->sync_slot])
        return;
    feed->sync_goal = now;
    feed->has_met_goal = false;
    feed->needs_watch = true;
    for (size_t i = 0; i < feed->entities->source_count; i++) {
        struct table_state *state = &feed->table_states[i];
        state->needs_examining |=
            state->are_tags_hidden || state->sync_state->bypass == BYPASS_TRIGGERS;
    }
}

/* An entity that bypasses Redis has no changes to apply, unless it is clearing a backlog. */
static bool has_met_goal(const struct table_state *state, int64_t goal)
{
    enum bypass_reason bypass = state->sync_state->bypass;
    return state->log->watched_at >= goal &&
           (bypass ? bypass != BYPASS_BACKLOG : state->sync_state->followed_at >= goal);
}

/* The index of the first entity that the goal waits for, or the number of entities. */
static size_t find_unsynced(const struct feed *feed)
{
    size_t i = 0;
    while (i < feed->entities->count && has_met_goal(&feed->table_states[i], feed->sync_goal))
        i++;
    return i;
}

int64_t sync_finish(struct feed *feed, int64_t pause)
{
    struct backends *backends = feed->backends;
    if (!feed->sync_goal)
        return pause;
    size_t unsynced = find_unsynced(feed);
    backends->health->unsynced_entity = unsynced;
    if (unsynced == feed->entities->count && !feed->has_met_goal)
        sweeps_await(&feed->sweeps);
    feed->has_met_goal = unsynced == feed->entities->count;
    if (!feed->has_met_goal || sweeps_are_awaited(&feed->sweeps))
        return MIN(pause, 1 + (clock_steady() - feed->sync_goal) / 4);

    /* Nothing tells which local copies of a bypassed entity are old, so all of them go. */
    for (size_t i = 0; i < feed->entities->count; i++)
        if (backends->health->sync_states[i].bypass)
            node_move_all_generations(backends->node, backends->health, i);
    backends->node->synced_at[backends->health->sync_slot] = feed->sync_goal;
    feed->sync_goal = 0;
    return pause;
}
