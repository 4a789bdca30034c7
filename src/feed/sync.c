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
    feed->needs_watch = true;
}

/* An entity that the feed does not cover has no changes to apply, unless it is clearing a backlog.
 */
static bool has_met_goal(const struct feed *feed, const struct entity *entity)
{
    const struct sync_state *sync_state = &feed->backends->health->sync_states[entity->index];
    enum bypass_reason bypass = sync_state->bypass;
    for (size_t i = 0; i < entity->input_count; i++)
        if (feed->examinations[entity->inputs[i].source->index].watched_at < feed->sync_goal)
            return false;
    return bypass && bypass < BYPASS_LAG ? bypass != BYPASS_BACKLOG
                                         : sync_state->recorded_at >= feed->sync_goal;
}

int64_t sync_finish(struct feed *feed, int64_t pause)
{
    struct backends *backends = feed->backends;
    const struct entities *entities = feed->entities;
    if (!feed->sync_goal)
        return pause;
    size_t unsynced = 0;
    while (unsynced < entities->count && has_met_goal(feed, &entities->items[unsynced]))
        unsynced++;
    backends->health->unsynced_entity = unsynced;
    if (unsynced < entities->count)
        return MIN(pause, 1 + (clock_steady() - feed->sync_goal) / 4);

    /* Nothing tells which local copies of a bypassed entity are old, so all of them go. */
    for (size_t i = 0; i < entities->count; i++)
        if (backends->health->sync_states[i].bypass)
            node_move_all_generations(backends->node, backends->health, i);
    backends->node->synced_at[backends->health->sync_slot] = feed->sync_goal;
    feed->sync_goal = 0;
    return pause;
}
