#include "hmdp/cache/java_layout.h"

#include "hmdp/entity/java_entry.h"
#include "redis/keys.h"
#include "redis/scan.h"

#include <stdio.h>

#define LOW_IDS 32
#define SAMPLE 128
#define AT_ONCE 16
#define MAX_SCANS 20

/*
 * The ids that SCAN has found for one entity. The ids below LOW_IDS are not listed: they are always
 * sampled, because a short scan may miss them.
 */
struct sample {
    size_t count;
    int64_t ids[SAMPLE - LOW_IDS];
};

/* Adds the key's id to its entity's sample. True if this id has filled the sample. */
static bool add_key(const struct config *config, struct sample *samples, const char *key)
{
    struct span name = keys_entity_name(&config->redis, key);
    for (size_t i = 0; i < config->source_count; i++) {
        struct sample *sample = &samples[i];
        int64_t id = 0;
        struct span text;
        if (!config_is_standard(&config->entities[i]) && sample->count < COUNT_OF(sample->ids) &&
            span_equals(name, span_of(config->entities[i].name)) &&
            keys_read(&(struct entity){.config = &config->entities[i]}, key, &text) != KEY_OTHER &&
            span_to_id(text, &id) && id >= LOW_IDS) {
            sample->ids[sample->count++] = id;
            return sample->count == COUNT_OF(sample->ids);
        }
    }
    return false;
}

/* One scan serves all entities of the dialect. */
static void choose(struct redis *redis, const struct config *config, struct sample *samples)
{
    const struct entity_config *shared = NULL;
    size_t unfilled = 0;
    for (size_t i = 0; i < config->source_count; i++) {
        if (!config_is_standard(&config->entities[i])) {
            shared = &config->entities[i];
            unfilled++;
        }
    }
    if (!shared)
        return;
    struct key pattern = keys_pattern(shared, unfilled > 1);
    struct scan scan = {0};
    for (int scans = 0; scans < MAX_SCANS && !scan.is_over && unfilled; scans++) {
        const redisReply *names = scan_all(redis, &scan, pattern.text);
        for (size_t i = 0; names && i < names->elements; i++)
            unfilled -= add_key(config, samples, names->element[i]->str);
    }
}

/* Counts the forms of the sampled entries as they arrive, so that large values do not pile up. */
struct tally {
    enum entry_form wanted;
    size_t replies;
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
        value && value->str ? java_entry_form((struct span){value->str, value->len}) : FORM_OTHER;
    tally->replies += reply != NULL;
    tally->agreeing += form == tally->wanted;
    if (form != tally->wanted && form != FORM_OTHER && !tally->clashing++)
        tally->example = sampled->id;
}

static void keys_for_number(struct keys *keys, const struct entity_config *entity, int64_t number)
{
    char id[24];
    snprintf(id, sizeof id, "%" PRId64, number);
    keys_for(keys, entity, id);
}

static enum layout_verdict check_entity(struct redis *redis, const struct entity_config *entity,
                                        const struct sample *sample, struct error *error)
{
    size_t count = LOW_IDS + sample->count;
    struct keys keys;
    bool is_logical = entity->layout == LAYOUT_LOGICAL;
    struct tally tally = {.wanted = is_logical ? FORM_WRAPPED : FORM_BARE};
    struct sampled sampled[SAMPLE];
    for (size_t i = 0; i < count; i++) {
        sampled[i] = (struct sampled){&tally, i < LOW_IDS ? (int64_t)i : sample->ids[i - LOW_IDS]};
        keys_for_number(&keys, entity, sampled[i].id);
        redis_send(redis, on_sampled, &sampled[i], keys.plain, "MGET %s", keys.plain);
        if ((i % AT_ONCE == AT_ONCE - 1 || i + 1 == count) && !redis_wait(redis) && !tally.replies)
            return LAYOUT_UNKNOWN;
    }
    if (tally.clashing <= tally.agreeing)
        return LAYOUT_AGREES;
    keys_for_number(&keys, entity, tally.example);
    failure(error,
            "[entity %s] has layout = %s, but %zu of %zu sampled entries, such as %s, are %s. Set "
            "layout = %s, or delete them if no program uses them",
            entity->name, is_logical ? "logical" : "split", tally.clashing,
            tally.clashing + tally.agreeing, keys.plain,
            is_logical ? "plain rows" : "wrappers with an expireTime",
            is_logical ? "split" : "logical");
    return LAYOUT_CLASHES;
}

enum layout_verdict java_layout_check(const struct config *config, struct error *error)
{
    struct redis *redis = redis_new(&config->redis, NULL, NULL);
    struct sample *samples = NEW(struct sample, config->source_count);
    choose(redis, config, samples);
    enum layout_verdict verdict = LAYOUT_AGREES;
    for (size_t i = 0; i < config->source_count && verdict == LAYOUT_AGREES; i++)
        if (!config_is_standard(&config->entities[i]))
            verdict = check_entity(redis, &config->entities[i], &samples[i], error);
    if (verdict == LAYOUT_UNKNOWN)
        failure(error, "%s", redis_error(redis));
    free(samples);
    redis_free(redis);
    return verdict;
}
