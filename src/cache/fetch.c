#include "cache/fetch.h"

#include "base/clock.h"
#include "cache/checkpoint.h"

#include <sodium.h>
#include <xxhash.h>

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
    if (fetch->health->doubted_at < recorded_at)
        return false;
    uint64_t space = fetch->entity->space;
    int64_t written_at = node_written_at(fetch->node, space, fetch->id);
    for (size_t i = 0; fetch->versions && i < fetch->versions->count; i++)
        written_at = MAX(written_at, node_written_at(fetch->node, space,
                                                     version_id(fetch->versions->names[i]).text));
    return written_at >= MAX(recorded_at, 1);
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
static enum verdict judge(struct spot *spot, redisReply *const *values)
{
    const struct fetch *fetch = spot->fetch;
    const struct health *health = fetch->health;
    const struct sync_state *sync_state = &health->sync_states[fetch->entity->index];
    struct lease lease;
    if (!lease_read(&lease, redis_text(values[1])) && values[1]->len)
        return VERDICT_FOREIGN;
    spot->epoch = lease.epoch;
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
    bool is_confirmed = !health->scope || checkpoint_confirms(redis_text(values[0]), spot->lineage,
                                                              position, spot->slot);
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

static void read_ttl(struct fetch *fetch, const struct keys *keys)
{
    redis_send_words(fetch->redis, on_ttl, fetch, fetch->line,
                     (const char *[]){"PTTL", keys->plain}, 2);
}

static void on_lease(const redisReply *reply, void *argument)
{
    struct spot *spot = argument;
    if (reply)
        spot->verdict = judge(spot, reply->element);
}

/* A flush deletes no version, so the proof covers the epoch of each version's primary too. */
static void add_to_proof(struct fetch *fetch, uint64_t name, const redisReply *token,
                         struct epoch epoch)
{
    if (!token || !token->len)
        fetch->proof = 0;
    else if (fetch->proof)
        fetch->proof += XXH3_64bits_withSeed(token->str, token->len, name ^ epoch.number) << 1;
}

static void on_entries(const redisReply *reply, void *argument)
{
    struct fetch *fetch = argument;
    if (reply && reply->elements > 2)
        fetch->spot.verdict = judge(&fetch->spot, reply->element + 2);
    for (size_t i = 4; reply && i < reply->elements; i++)
        add_to_proof(fetch, fetch->versions->names[i - 4], reply->element[i], fetch->spot.epoch);
    fetch->verdict = MIN(fetch->verdict, fetch->spot.verdict);
    fetch->epoch = fetch->spot.epoch;
    fetch->done(fetch, reply);
}

static struct spot make_spot(struct fetch *fetch, const char *key, size_t primary)
{
    return (struct spot){fetch, topology_slot(redis_topology(fetch->redis), key), primary,
                         primary == TOPOLOGY_NOWHERE ? 0 : fetch->health->lineages[primary],
                         .verdict = VERDICT_FOREIGN};
}

/*
 * In a cluster the checkpoint is in another slot, so it needs its own command. It must be read
 * before the key that it covers, on the same connection. In the other order, this could happen:
 *
 *   reader   reads the old entry
 *   keeper   invalidates the entry, and advances the checkpoint
 *   reader   reads the new checkpoint, and takes the old entry for current
 */
static void read_lease(struct spot *spot, struct redis_line line)
{
    const struct fetch *fetch = spot->fetch;
    const struct entity_config *config = fetch->entity->config;
    const struct topology *topology = redis_topology(fetch->redis);
    redis_send_on(fetch->redis, on_lease, spot, line, "MGET %s %s",
                  checkpoint_key(config->redis, topology, line.primary, fetch->health->scope).text,
                  lease_key(config, topology, line.primary).text);
}

static void read_entries_in_cluster(struct fetch *fetch, const struct keys *keys)
{
    read_ttl(fetch, keys);
    read_lease(&fetch->spot, fetch->line);
    redis_send_on(fetch->redis, on_entries, fetch, fetch->line, "MGET %s %s", keys->hot,
                  keys->plain);
}

static void on_created(UNUSED const redisReply *reply, UNUSED void *argument)
{
}

/*
 * A token is never used twice. A version that came back with its old token would bring back the
 * results that were loaded before it was deleted.
 */
static void create_version(const struct fetch *fetch, struct redis_line line, const char *key)
{
    unsigned long long token = 0;
    if (!fetch->version_ttl)
        return;
    randombytes_buf(&token, sizeof token);
    redis_send_on(fetch->redis, on_created, NULL, line, "SET %s %llu NX PX %lld", key, token,
                  (long long)fetch->version_ttl);
    redis_send_on(fetch->redis, on_created, NULL, line, "PEXPIRE %s %lld", key,
                  (long long)fetch->version_ttl);
}

static void on_version(const redisReply *reply, void *argument)
{
    const struct spot *spot = argument;
    struct fetch *fetch = spot->fetch;
    add_to_proof(fetch, fetch->versions->names[spot - fetch->version_spots],
                 reply ? reply->element[0] : NULL, spot->epoch);
    fetch->verdict = MIN(fetch->verdict, reply ? spot->verdict : VERDICT_FOREIGN);
    if (--fetch->pending)
        return;
    struct keys keys;
    free(fetch->version_spots);
    keys_for(&keys, fetch->entity->config, fetch->id);
    read_entries_in_cluster(fetch, &keys);
}

/* Each version is on a primary of its own. The entries are read once all have replied. */
static void read_versions_in_cluster(struct fetch *fetch)
{
    size_t count = fetch->pending = fetch->versions->count;
    fetch->version_spots = NEW(struct spot, count);
    for (size_t i = 0; i < count; i++) {
        struct key key = keys_for_version(fetch->entity->config, fetch->versions->names[i]);
        size_t primary = topology_owner(redis_topology(fetch->redis), key.text);
        struct redis_line line = redis_line(fetch->redis, primary);
        fetch->version_spots[i] = make_spot(fetch, key.text, line.primary);
        create_version(fetch, line, key.text);
        read_lease(&fetch->version_spots[i], line);
        redis_send_on(fetch->redis, on_version, &fetch->version_spots[i], line, "MGET %s",
                      key.text);
    }
}

/* One MGET reads both entries, because the hot key could vanish between an EXISTS and a GET. */
static void read_all_at_once(struct fetch *fetch, const struct keys *keys, size_t version_count)
{
    const struct entity_config *config = fetch->entity->config;
    const struct topology *topology = redis_topology(fetch->redis);
    struct key checkpoint =
        checkpoint_key(config->redis, topology, fetch->line.primary, fetch->health->scope);
    struct key lease = lease_key(config, topology, fetch->line.primary);
    struct key versions[SQL_MAX_INPUTS];
    const char *words[5 + SQL_MAX_INPUTS] = {"MGET", keys->hot, keys->plain, checkpoint.text,
                                             lease.text};
    for (size_t i = 0; i < version_count; i++) {
        versions[i] = keys_for_version(config, fetch->versions->names[i]);
        words[5 + i] = versions[i].text;
        create_version(fetch, fetch->line, versions[i].text);
    }
    read_ttl(fetch, keys);
    redis_send_words(fetch->redis, on_entries, fetch, fetch->line, words, 5 + version_count);
}

void fetch_start(struct fetch *fetch, struct redis *redis, struct redis_line line,
                 const struct keys *keys)
{
    size_t version_count = fetch->versions ? fetch->versions->count : 0;
    fetch->redis = redis;
    fetch->line = line;
    fetch->spot = make_spot(fetch, keys->hot, line.primary);
    fetch->verdict = VERDICT_CURRENT;
    fetch->ttl = 0;
    fetch->proof = fetch->versions != NULL;
    if (!redis_topology(redis)->is_cluster)
        read_all_at_once(fetch, keys, version_count);
    else if (version_count)
        read_versions_in_cluster(fetch);
    else
        read_entries_in_cluster(fetch, keys);
}

void fetch_choose_entry(const struct fetch *fetch, const redisReply *entries, struct entry *entry)
{
    entry->state = ENTRY_MISSING;
    entry->is_hot = false;
    entry->versions.output_hash = 0;
    for (size_t i = 0; i < 2 && entry->state == ENTRY_MISSING; i++) {
        const redisReply *value = entries->element[i];
        /* A negative entry is never hot, although an always hot entity has one key for both. */
        if (value->type == REDIS_REPLY_STRING && (i > 0 || value->len))
            entry_read(entry, fetch->table, fetch->id, (struct span){value->str, value->len},
                       i == 0, fetch->epoch);
    }
    if (entry_is_hit(entry) && entry->versions.output_hash &&
        (entry->proof != fetch->proof ||
         (!entry->is_hot && entry_is_expired(entry->until, clock_wall()))))
        entry->state = ENTRY_INVALIDATED;
}
