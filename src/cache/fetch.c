#include "cache/fetch.h"

#include "base/clock.h"
#include "cache/checkpoint.h"

bool fetch_is_allowed(const struct health *health, const struct entity *entity, size_t primary,
                      int64_t now)
{
    const struct sync_state *sync_state = &health->sync_states[entity->index];
    return primary != TOPOLOGY_NOWHERE && health_trusts(health, primary) && !sync_state->bypass &&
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

/* A command knows only the database's bits of its table hash, and a node without MySQL none. */
static bool is_foreign(const struct fetch *fetch, struct schema_version held, uint64_t table_hash)
{
    uint64_t known = table_hash & ~LEASE_DATABASE_BITS ? UINT64_MAX
                     : table_hash                      ? LEASE_DATABASE_BITS
                                                       : 0;
    return held.output_hash != fetch->table->output_hash || (held.table_hash ^ table_hash) & known;
}

/* `values` are the checkpoint and the lease. */
static enum verdict judge(struct fetch *fetch, redisReply *const *values)
{
    const struct health *health = fetch->health;
    const struct sync_state *sync_state = &health->sync_states[fetch->entity->index];
    struct lease lease;
    if (!lease_read(&lease, redis_text(values[1])) && values[1]->len)
        return VERDICT_FOREIGN;
    fetch->epoch = lease.epoch;
    /* The keeper that takes a free lease starts a new epoch, which ends whatever is stored now. */
    if (!lease.scope)
        return VERDICT_POSSIBLY_STALE;
    if (is_foreign(fetch, lease.version, sync_state->table_hash))
        return VERDICT_FOREIGN;
    /*
     * Read `recorded_at` before the position, because the keeper moves the position first. A new
     * `recorded_at` with an old position would accept a checkpoint from before the write.
     */
    int64_t recorded_at = sync_state->recorded_at;
    int64_t position = sync_state->position;
    bool is_confirmed = !health->scope || checkpoint_confirms(redis_text(values[0]), fetch->lineage,
                                                              position, fetch->slot);
    return is_confirmed && lease.purged_at >= sync_state->purged_at &&
                   !may_lack_own_write(fetch, recorded_at)
               ? VERDICT_CURRENT
               : VERDICT_POSSIBLY_STALE;
}

static void on_ttl(const redisReply *reply, void *argument)
{
    struct fetch *fetch = argument;
    if (reply) /* -1 is a key with no TTL, and -2 a missing one */
        fetch->ttl = reply->integer == -1 ? DAY : MAX(reply->integer, 0);
}

static void on_lease(const redisReply *reply, void *argument)
{
    struct fetch *fetch = argument;
    if (reply)
        fetch->verdict = judge(fetch, reply->element);
}

static void on_entries(const redisReply *reply, void *argument)
{
    struct fetch *fetch = argument;
    if (reply && reply->elements > 2)
        fetch->verdict = judge(fetch, reply->element + 2);
    fetch->done(fetch, reply);
}

/* One MGET reads both entries, because the hot key could vanish between an EXISTS and a GET. */
void fetch_start(struct fetch *fetch, struct redis *redis, struct redis_line line,
                 const struct keys *keys)
{
    const struct entity_config *config = fetch->entity->config;
    const struct topology *topology = redis_topology(redis);
    struct key checkpoint =
        checkpoint_key(config->redis, topology, line.primary, fetch->health->scope);
    struct key lease = lease_key(config, topology, line.primary);
    fetch->verdict = VERDICT_FOREIGN;
    fetch->ttl = 0;
    fetch->slot = topology_slot(topology, keys->hot);
    fetch->primary = line.primary;
    fetch->lineage = line.primary == TOPOLOGY_NOWHERE ? 0 : fetch->health->lineages[line.primary];
    redis_send_on(redis, on_ttl, fetch, line, "PTTL %s", keys->plain);
    if (!topology->is_cluster) {
        redis_send_on(redis, on_entries, fetch, line, "MGET %s %s %s %s", keys->hot, keys->plain,
                      checkpoint.text, lease.text);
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
    redis_send_on(redis, on_lease, fetch, line, "MGET %s %s", checkpoint.text, lease.text);
    redis_send_on(redis, on_entries, fetch, line, "MGET %s %s", keys->hot, keys->plain);
}
