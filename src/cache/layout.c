#include "cache/layout.h"

#include "entity/entry.h"
#include "redis/keys.h"
#include "redis/redis.h"

#define LOW_IDS 32
#define SAMPLE 128
#define MAX_SCANS 20

/* Chooses the ids to sample: the lowest, which a short scan may miss, and those that it finds. */
static bool choose(struct redis *redis, const struct entity_config *entity, int64_t *ids,
                   size_t *count)
{
    for (*count = 0; *count < LOW_IDS; ++*count)
        ids[*count] = (int64_t)*count;
    struct redis_scan scan = {0};
    for (int scans = 0; scans < MAX_SCANS && !scan.is_over && *count < SAMPLE; scans++) {
        const redisReply *names = redis_scan(redis, &scan, keys_pattern(entity, false).text);
        if (!names)
            return false;
        for (size_t i = 0; i < names->elements && *count < SAMPLE; i++)
            *count +=
                keys_id(entity, names->element[i]->str, &ids[*count]) && ids[*count] >= LOW_IDS;
    }
    return true;
}

static enum layout_verdict check_entity(struct redis *redis, const struct entity_config *entity,
                                        struct error *error)
{
    int64_t ids[SAMPLE];
    size_t count = 0;
    struct keys keys;
    if (!choose(redis, entity, ids, &count))
        return LAYOUT_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        keys_for(&keys, entity, ids[i]);
        redis_queue(redis, keys.plain, "MGET %s", keys.plain);
    }
    if (!redis_wait(redis))
        return LAYOUT_UNKNOWN;

    bool is_logical = entity->layout == LAYOUT_LOGICAL;
    size_t agreeing = 0;
    size_t clashing = 0;
    for (size_t i = 0; i < count; i++) {
        const redisReply *value = redis_reply(redis, i)->element[0];
        enum entry_form form =
            value->str ? entry_form((struct span){value->str, value->len}) : FORM_OTHER;
        agreeing += form == (is_logical ? FORM_WRAPPED : FORM_BARE);
        if (form == (is_logical ? FORM_BARE : FORM_WRAPPED) && !clashing++)
            keys_for(&keys, entity, ids[i]);
    }
    if (clashing <= agreeing)
        return LAYOUT_AGREES;
    failure(error,
            "[entity %s] has layout = %s, but %zu of %zu sampled entries, such as %s, are %s. Set "
            "layout = %s, or delete them if no program uses them",
            entity->name, is_logical ? "logical" : "split", clashing, clashing + agreeing,
            keys.plain, is_logical ? "plain rows" : "wrappers with an expireTime",
            is_logical ? "split" : "logical");
    return LAYOUT_CLASHES;
}

enum layout_verdict layout_check(const struct config *config, struct error *error)
{
    struct redis *redis = redis_new(&config->redis, NULL, NULL);
    enum layout_verdict verdict = LAYOUT_AGREES;
    for (size_t i = 0; i < config->entity_count && verdict == LAYOUT_AGREES; i++)
        verdict = check_entity(redis, &config->entities[i], error);
    if (verdict == LAYOUT_UNKNOWN)
        failure(error, "%s", redis_error(redis));
    redis_free(redis);
    return verdict;
}
