#include "cache/revoke.h"

#include "redis/keys.h"
#include "redis/scripts.h"

static bool run_for_each(struct stores *stores, const struct script *script,
                         const struct entity *entity, const int64_t *ids, size_t count,
                         bool *were_hot)
{
    bool done = !stores_must_spare(stores, FAULT_REDIS) || failure(&stores->error, "Redis is away");
    for (size_t i = 0; done && i < count; i++) {
        struct keys keys;
        keys_for(&keys, entity->config, ids[i]);
        redis_queue(stores->redis, keys.lock, "EVALSHA %s 3 %s %s %s %s %s", script->sha, keys.lock,
                    keys.plain, keys.hot, KEYS_CHANNEL, keys.notice);
    }
    done = done && stores_wait(stores);
    if (!done)
        health_raise(stores->health, FAULT_BEHIND, NULL);
    /* Only now: a reader that came between would keep Redis's old entry as the new generation's. */
    for (size_t i = 0; i < count; i++) {
        node_move_generation(stores->node, entity, ids[i]);
        if (were_hot)
            were_hot[i] = done && redis_reply(stores->redis, i)->integer == 1;
    }
    return done;
}

bool revoke_ids(struct stores *stores, const struct entity *entity, const int64_t *ids,
                size_t count, bool *were_hot)
{
    return run_for_each(stores, &script_revoke, entity, ids, count, were_hot);
}

bool revoke_heat(struct stores *stores, const struct entity *entity, const int64_t *ids,
                 size_t count, bool *were_hot)
{
    return run_for_each(stores, &script_cool, entity, ids, count, were_hot);
}

bool revoke_promotion(struct stores *stores, const struct entity *entity, const int64_t *ids,
                      size_t count, bool *were_promoted)
{
    return run_for_each(stores, &script_demote, entity, ids, count, were_promoted);
}
