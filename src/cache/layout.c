#include "cache/layout.h"

#include "entity/entry.h"
#include "redis/keys.h"
#include "redis/scan.h"

#define LOW_IDS 32
#define SAMPLE 128
#define AT_ONCE 16
#define MAX_SCANS 20

/* Chooses the ids to sample: the lowest, which a short scan may miss, and those that it finds. */
static void choose(struct redis *redis, const struct entity_config *entity, int64_t *ids,
                   size_t *count)
{
    for (*count = 0; *count < LOW_IDS; ++*count)
        ids[*count] = (int64_t)*count;
    struct scan scan = {0};
    for (int scans = 0; scans < MAX_SCANS && !scan.is_over && *count < SAMPLE; scans++) {
        const redisReply *names =
            scan_all(redis, &scan, keys_pattern(entity, KEY_PLAIN, false).text);
        for (size_t i = 0; names && i < names->elements && *count < SAMPLE; i++)
            *count += keys_read(entity, names->element[i]->str, &ids[*count]) != KEY_OTHER &&
                      ids[*count] >= LOW_IDS;
    }
}

/* The forms of a sample's entries, counted as they arrive, so that large ones do not pile up. */
struct tally {
    enum entry_form wanted;
    size_t answered;
    size_t agreeing;
    size_t clashing;
    int64_t example;
};

struct sampled {
    struct tally *tally;
    int64_t id;
};

static void on_sampled(const redisReply *reply, void *argument)
{
    struct sampled *sampled = argument;
    struct tally *tally = sampled->tally;
    const redisReply *value = reply ? reply->element[0] : NULL;
    enum entry_form form =
        value && value->str ? entry_form((struct span){value->str, value->len}) : FORM_OTHER;
    tally->answered += reply != NULL;
    tally->agreeing += form == tally->wanted;
    if (form != tally->wanted && form != FORM_OTHER && !tally->clashing++)
        tally->example = sampled->id;
}

static enum layout_verdict check_entity(struct redis *redis, const struct entity_config *entity,
                                        struct error *error)
{
    int64_t ids[SAMPLE];
    size_t count = 0;
    struct keys keys;
    bool is_logical = entity->layout == LAYOUT_LOGICAL;
    struct tally tally = {.wanted = is_logical ? FORM_WRAPPED : FORM_BARE};
    struct sampled sampled[SAMPLE];
    choose(redis, entity, ids, &count);
    for (size_t i = 0; i < count; i++) {
        sampled[i] = (struct sampled){&tally, ids[i]};
        keys_for(&keys, entity, ids[i]);
        redis_send(redis, on_sampled, &sampled[i], keys.plain, "MGET %s", keys.plain);
        if ((i % AT_ONCE == AT_ONCE - 1 || i + 1 == count) && !redis_wait(redis) && !tally.answered)
            return LAYOUT_UNKNOWN;
    }
    if (tally.clashing <= tally.agreeing)
        return LAYOUT_AGREES;
    keys_for(&keys, entity, tally.example);
    failure(error,
            "[entity %s] has layout = %s, but %zu of %zu sampled entries, such as %s, are %s. Set "
            "layout = %s, or delete them if no program uses them",
            entity->name, is_logical ? "logical" : "split", tally.clashing,
            tally.clashing + tally.agreeing, keys.plain,
            is_logical ? "plain rows" : "wrappers with an expireTime",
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
