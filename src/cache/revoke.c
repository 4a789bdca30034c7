#include "cache/revoke.h"

#include "cache/load.h"

bool revoke_by_script(struct backends *backends, const struct script *script,
                      const struct entity *entity, const int64_t *ids, size_t count, bool *results)
{
    bool done = !backends_breaker_is_open(backends, FAULT_REDIS) ||
                failure(&backends->error, "Redis is away");
    for (size_t i = 0; done && i < count; i++) {
        struct keys keys;
        keys_for(&keys, entity->config, ids[i]);
        redis_queue(backends->redis, keys.lock, SCRIPT_FORMAT, SCRIPT_VALUES(*script, keys));
    }
    done = done && backends_wait(backends);
    if (!done)
        health_raise(backends->health, FAULT_BEHIND, NULL);
    /* Generations move last, or a reader could keep Redis's old entry under the new generation. */
    for (size_t i = 0; i < count; i++) {
        node_move_generation(backends->node, entity->space, ids[i]);
        if (results)
            results[i] = done && redis_reply(backends->redis, i)->integer == 1;
    }
    return done;
}

/* Rebuilds revoked entries. A failure only leaves them for their next reader to load. */
static void rebuild(struct backends *backends, struct entity *entity, const int64_t *ids,
                    size_t count)
{
    bool healthy = true;
    for (size_t at = 0; healthy && at < count; at += LOAD_MAX_IDS) {
        struct load_batch batch = {entity, .purpose = LOAD_FOR_REBUILD};
        load_add(&batch, ids + at, MIN(count - at, LOAD_MAX_IDS));
        healthy = load_rows(backends, &batch);
        load_clear(&batch);
    }
}

bool revoke_ids(struct backends *backends, struct entity *entity, const int64_t *ids, size_t count,
                bool *were_hot)
{
    bool is_logical = entity->config->layout == LAYOUT_LOGICAL;
    bool done = revoke_by_script(backends, &script_revoke, entity, ids, count,
                                 is_logical ? NULL : were_hot);
    if (done && is_logical)
        rebuild(backends, entity, ids, count);
    return done;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool revoke_and_rebuild(struct backends *backends, struct entity *entity, int64_t *ids,
                        size_t count)
{
    size_t distinct = 0;
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (!distinct || ids[i] != ids[distinct - 1])
            ids[distinct++] = ids[i];

    bool *were_hot = NEW(bool, distinct);
    bool done = revoke_by_script(backends, &script_revoke, entity, ids, distinct, were_hot);
    size_t hot = 0;
    for (size_t i = 0; i < distinct; i++)
        if (were_hot[i])
            ids[hot++] = ids[i];
    free(were_hot);
    rebuild(backends, entity, ids, hot);
    return done;
}
