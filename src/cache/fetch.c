#include "cache/fetch.h"

bool fetch_is_allowed(const struct health *health, const struct entity *entity, size_t primary,
                      int64_t now)
{
    const struct sync_state *sync_state = &health->sync_states[entity->index];
    return primary != TOPOLOGY_NOWHERE && !health_is_open(health, primary) && !sync_state->bypass &&
           sync_state->services[primary] == SERVICE_ON &&
           (now - sync_state->followed_at <= health->max_lag ||
            health_is_open(health, BREAKER_MYSQL));
}

/*
 * Could Redis still hold an entry from before one of this node's own writes to the id?
 *
 * A write through this node is not in the log until the keeper's next round, and never will be if a
 * trigger has just been lost. `recorded_at` is the time up to which the keeper has ruled out both.
 * For a later write, the checkpoint says nothing, and only the writer's own invalidation gives
 * read-your-writes. That invalidation may be missing if Redis has been in doubt (health_doubt):
 *
 *   writer   commits; its invalidation fails, or Redis fails over and loses it
 *   writer   moves the generation, and acknowledges the write
 *   reader   fetches the old entry, with a checkpoint that is still at the node's position
 *
 * So the entry is not used if both the write and the doubt are at or after `recorded_at`.
 */
static bool may_lack_own_write(const struct fetch *fetch, int64_t recorded_at)
{
    return fetch->health->doubted_at >= recorded_at &&
           node_written_at(fetch->node, fetch->entity->space, fetch->id) >= MAX(recorded_at, 1);
}

static void judge(struct fetch *fetch, const redisReply *checkpoint)
{
    const struct sync_state *sync_state = &fetch->health->sync_states[fetch->entity->index];
    /*
     * Read `recorded_at` before the position, because the keeper moves the position first. A new
     * `recorded_at` with an old position would accept a checkpoint from before the write.
     */
    int64_t recorded_at = sync_state->recorded_at;
    fetch->verdict = checkpoint_judge(
        checkpoint->str ? (struct span){checkpoint->str, checkpoint->len} : SPAN(""),
        (struct schema_version){fetch->table->output_hash, sync_state->table_hash},
        sync_state->position, fetch->slot);
    if (fetch->verdict == VERDICT_CURRENT && may_lack_own_write(fetch, recorded_at))
        fetch->verdict = VERDICT_POSSIBLY_STALE;
}

static void on_checkpoint(const redisReply *reply, void *fetch)
{
    if (reply)
        judge(fetch, reply->element[0]);
}

static void on_entries(const redisReply *reply, void *argument)
{
    struct fetch *fetch = argument;
    if (reply && reply->elements > 2)
        judge(fetch, reply->element[2]);
    fetch->done(fetch, reply);
}

/* One MGET reads both entries, because the hot key could vanish between an EXISTS and a GET. */
void fetch_start(struct fetch *fetch, struct redis *redis, struct redis_line line,
                 const struct keys *keys)
{
    const struct topology *topology = redis_topology(redis);
    struct key checkpoint = checkpoint_key(fetch->entity, topology, line.primary);
    fetch->verdict = VERDICT_FOREIGN;
    fetch->slot = topology_slot(topology, keys->hot);
    if (!topology->is_cluster) {
        redis_send_on(redis, on_entries, fetch, line, "MGET %s %s %s", keys->hot, keys->plain,
                      checkpoint.text);
        return;
    }
    /*
     * In a cluster the checkpoint is in another slot, so it needs its own command. It must be read
     * before the entries, on the same connection. In the other order, this could happen:
     *
     *   reader   reads the old entry
     *   keeper   invalidates the entry, and advances the checkpoint
     *   reader   reads the new checkpoint, and takes the old entry for current
     */
    redis_send_on(redis, on_checkpoint, fetch, line, "MGET %s", checkpoint.text);
    redis_send_on(redis, on_entries, fetch, line, "MGET %s %s", keys->hot, keys->plain);
}
