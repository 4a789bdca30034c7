#include "cache/layout.h"

#include "redis/keys.h"
#include "redis/scripts.h"

#include <sodium.h>
#include <stdio.h>

/* With two shards, this many keys all land on one given shard once in 65,536 times. */
#define TRIAL_KEYS 16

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
enum layout_verdict layout_check_proxy(struct redis *redis, const struct entity_config *entity,
                                       struct error *error)
{
    if (entity->redis->mode == MODE_CLUSTER)
        return LAYOUT_AGREES;
    struct key first = keys_for_entity(entity, "probe");
    struct keys keys[TRIAL_KEYS];
    for (size_t i = 0; i < TRIAL_KEYS; i++) {
        char id[32];
        snprintf(id, sizeof id, "%s%" PRIu32, ID_OF_NONE, randombytes_random());
        keys_for(&keys[i], entity, id);
        redis_queue(redis, keys[i].lock, "SET %s trial PX 5000", keys[i].lock);
    }
    if (!redis_wait(redis) && redis_outcome(redis, TRIAL_KEYS - 1) != REDIS_REFUSED)
        return explain(redis_error(redis), error);

    /* With an empty lease text, lease.lua only reads its two keys. */
    for (size_t i = 0; i < TRIAL_KEYS; i++)
        redis_queue(redis, first.text, "EVALSHA %s 2 %s %s %s 0 0", script_lease.sha, first.text,
                    keys[i].lock, "");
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
