#include "cache/layout.h"

#include "cache/lease.h"
#include "redis/keys.h"
#include "redis/scripts.h"

#include <sodium.h>
#include <stdio.h>

/* With two shards, this many keys all land on one given shard once in 65,536 times. */
#define TRIAL_KEYS 16
#define RECHECK_KEYS 2

/* Enough to find TRIAL_KEYS ids on a primary that has a single slot. */
#define MOST_TRIAL_IDS (2 * TRIAL_KEYS * TOPOLOGY_SLOTS)

/* Fills in the keys of an id that no row has. */
static void make_trial_keys(struct keys *keys, const struct entity_config *entity, uint32_t number)
{
    char id[32];
    snprintf(id, sizeof id, "%s%" PRIu32, ID_OF_NONE, number);
    keys_for(keys, entity, id);
}

static enum layout_verdict blame_shards(struct error *error)
{
    failure(error,
            "%s. Behind a proxy that shards keys, set prefix = {name}: in [redis], and have the "
            "proxy go by hash tags",
            error->text);
    return LAYOUT_CLASHES;
}

/* Puts `reason` in `error`, and adds the fix if it is a refusal that proxies are known to give. */
static enum layout_verdict explain(const char *reason, struct error *error)
{
    failure(error, "%s", reason);
    if (strstr(reason, "CROSSSLOT") || strstr(reason, "same slot"))
        return blame_shards(error);
    if (strstr(reason, "MOVED "))
        failure(error, "%s. It is part of a cluster; set mode = cluster", reason);
    else if (strstr(reason, "bad lua script"))
        failure(error,
                "%s. The scripts get every key in KEYS, but name them by variables. Turn the "
                "proxy's check off; on Alibaba Cloud, set script_check_enable to 0",
                reason);
    else
        return LAYOUT_UNKNOWN;
    return LAYOUT_CLASHES;
}

/*
 * Some proxies silently send a script to the shard of its first key, so an invalidation would miss
 * an entry on another shard. To detect that, this sets some locks, and looks for each lock with a
 * script whose first key is a different one.
 */
static enum layout_verdict check_standalone(struct redis *redis, const struct entity_config *entity,
                                            struct error *error)
{
    struct key first = keys_for_entity(entity, "probe");
    struct keys keys[TRIAL_KEYS];
    for (size_t i = 0; i < TRIAL_KEYS; i++) {
        make_trial_keys(&keys[i], entity, randombytes_random());
        redis_queue(redis, keys[i].lock, "SET %s trial PX 5000", keys[i].lock);
    }
    if (!redis_wait(redis) && redis_outcome(redis, TRIAL_KEYS - 1) != REDIS_REFUSED)
        return explain(redis_error(redis), error);

    for (size_t i = 0; i < TRIAL_KEYS; i++)
        redis_queue(redis, first.text, "EVALSHA %s 2 %s %s", script_probe.sha, first.text,
                    keys[i].lock);
    enum layout_verdict verdict =
        redis_wait(redis) ? LAYOUT_AGREES : explain(redis_error(redis), error);
    bool is_seen[TRIAL_KEYS];
    for (size_t i = 0; i < TRIAL_KEYS; i++)
        is_seen[i] = verdict != LAYOUT_AGREES || redis_reply(redis, i)->element[1]->len;

    for (size_t i = 0; i < TRIAL_KEYS; i++)
        redis_queue(redis, keys[i].lock, "DEL %s", keys[i].lock);
    if (!redis_wait(redis))
        return verdict == LAYOUT_AGREES ? explain(redis_error(redis), error) : verdict;
    /*
     * A lock that the script did not see proves the problem only if DEL found the lock. A Redis
     * that is full may have refused or evicted it.
     */
    for (size_t i = 0; i < TRIAL_KEYS; i++) {
        if (!is_seen[i] && redis_reply(redis, i)->integer) {
            failure(error, "a script does not see all of its keys");
            return blame_shards(error);
        }
    }
    return verdict;
}

/*
 * Do a plain read and a script on a random id's shard find the same lease? If a proxy has begun to
 * shard, the lease is on one shard only, or differs between them. A flush between the two reads
 * only costs a whole check.
 */
static bool is_lease_seen_alike(struct redis *redis, const struct entity_config *entity)
{
    struct key lease = lease_key(entity, redis_topology(redis), 0);
    struct keys keys;
    make_trial_keys(&keys, entity, randombytes_random());
    redis_queue(redis, lease.text, "MGET %s", lease.text);
    redis_queue(redis, keys.lock, "EVALSHA %s 2 %s %s", script_probe.sha, keys.lock, lease.text);
    return redis_wait(redis) && span_equals(redis_text(redis_reply(redis, 0)->element[0]),
                                            redis_text(redis_reply(redis, 1)->element[1]));
}

static enum layout_verdict give_up(const struct redis *redis, struct error *error)
{
    failure(error, "%s", redis_error(redis));
    return LAYOUT_UNKNOWN;
}

/* Asks the servers of up to `count` random ids on the line's primary who they are. */
static size_t queue_cluster_probes(struct redis *redis, const struct entity_config *entity,
                                   struct redis_line line, size_t count)
{
    const struct topology *topology = redis_topology(redis);
    uint32_t first = randombytes_random();
    size_t queued = 0;
    for (uint32_t i = 0; i < MOST_TRIAL_IDS && queued < count; i++) {
        struct keys keys;
        make_trial_keys(&keys, entity, first + i);
        if (topology_owner(topology, keys.lock) != line.primary)
            continue;
        redis_queue_on(redis, line, "EVALSHA %s 1 %s nodes", script_probe.sha, keys.lock);
        queued++;
    }
    return queued;
}

static enum layout_verdict blame_hidden_shards(struct error *error)
{
    failure(error, "%s. " TOPOLOGY_HIDDEN_SHARDS, error->text);
    return LAYOUT_CLASHES;
}

/*
 * A proxy can pose as a cluster's only primary, by replying to CLUSTER NODES itself. It cannot
 * reply for a script, which runs on the server that has the script's key. So scripts on keys of
 * several slots run CLUSTER NODES too, and must find the node id and the slots that the address
 * claims.
 *
 * A key that is redirected is on another primary, and needs no proof here.
 */
static enum layout_verdict check_cluster(struct redis *redis, const struct entity_config *entity,
                                         size_t primary, size_t key_count, struct error *error)
{
    struct redis_line line = redis_line(redis, primary);
    struct address address = redis_topology(redis)->primaries[primary].address;
    redis_queue_on(redis, line, "CLUSTER NODES");
    size_t count = queue_cluster_probes(redis, entity, line, key_count);
    bool is_whole = redis_wait(redis);
    for (size_t i = 0; !is_whole && i <= count; i++)
        if (redis_outcome(redis, i) > (i ? REDIS_REDIRECTED : REDIS_DONE))
            return give_up(redis, error);

    struct topology_self claimed = topology_self(redis_text(redis_reply(redis, 0)));
    bool has_same_slots = true;
    for (size_t i = 1; i <= count; i++) {
        if (!redis_reply(redis, i))
            continue;
        struct span text = redis_text(redis_reply(redis, i));
        struct topology_self found = topology_self(text);
        has_same_slots &= found.slots == claimed.slots;
        if (found.id && found.id == claimed.id)
            continue;
        if (found.id)
            failure(error, "%s passes commands on to another node than it claims to be",
                    address.text);
        else
            failure(error, "a script on %s cannot tell which node it runs on (%.*s)", address.text,
                    (int)MIN(text.length, 120), text.data);
        return blame_hidden_shards(error);
    }
    if (has_same_slots)
        return LAYOUT_AGREES;

    /* A slot may have moved between two of the commands. The claim has then changed too. */
    redis_queue_on(redis, line, "CLUSTER NODES");
    if (!redis_wait(redis))
        return give_up(redis, error);
    if (topology_self(redis_text(redis_reply(redis, 0))).slots != claimed.slots)
        return LAYOUT_AGREES;
    failure(error, "%s claims other slots than the node behind it has", address.text);
    return blame_hidden_shards(error);
}

enum layout_verdict layout_check_primary(struct redis *redis, const struct entity_config *entity,
                                         size_t primary, struct error *error)
{
    return entity->redis->mode == MODE_CLUSTER
               ? check_cluster(redis, entity, primary, TRIAL_KEYS, error)
               : check_standalone(redis, entity, error);
}

enum layout_verdict layout_recheck_primary(struct redis *redis, const struct entity_config *entity,
                                           size_t primary, struct error *error)
{
    if (entity->redis->mode == MODE_CLUSTER)
        return check_cluster(redis, entity, primary, RECHECK_KEYS, error);
    return is_lease_seen_alike(redis, entity) ? LAYOUT_AGREES
                                              : check_standalone(redis, entity, error);
}

enum layout_verdict layout_check_proxy(struct redis *redis, const struct entity_config *entity,
                                       struct error *error)
{
    const struct topology *topology = redis_topology(redis);
    enum layout_verdict verdict = topology->count ? LAYOUT_AGREES : give_up(redis, error);
    for (size_t i = 0; verdict == LAYOUT_AGREES && i < topology->count; i++)
        if (topology->primaries[i].has_slots)
            verdict = layout_check_primary(redis, entity, i, error);
    return verdict;
}
