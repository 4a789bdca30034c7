#include "redis/keys.h"

#include <stdio.h>

/* Writes the prefix and `kind`, and returns the end. */
static char *start_kind(char *key, const struct entity_config *entity, const char *kind)
{
    const char *prefix = entity->redis->prefix;
    return stpcpy(stpcpy(key, prefix ? prefix : ""), kind);
}

/* Writes the prefix, `kind`, the entity's stored name and `rest`, and returns the end. */
static char *start(char *key, const struct entity_config *entity, const char *kind,
                   const char *rest)
{
    return stpcpy(stpcpy(start_kind(key, entity, kind), entity->stored_name), rest);
}

/* The logical layout is only for the ids that Java knows, and not for versions and their results.
 */
static const char *hot_part(const struct entity_config *entity, const char *id)
{
    return config_is_always_hot(entity) && !id_is_own(id) ? ":" : ":hot:";
}

/* In a cluster the braces are a hash tag, which keeps an id's keys in one slot. */
static void finish(char *end, const struct entity_config *entity, const char *id)
{
    if (entity->redis->mode == MODE_CLUSTER)
        stpcpy(stpcpy(stpcpy(end, "{"), id), "}");
    else
        stpcpy(end, id);
}

void keys_for(struct keys *keys, const struct entity_config *entity, const char *id)
{
    assert(strlen(id) <= ID_MAX_BYTES + strlen(ID_ANY_SPELLING));
    finish(start(keys->plain, entity, "cache:", ":"), entity, id);
    finish(start(keys->hot, entity, "cache:", hot_part(entity, id)), entity, id);
    finish(start(keys->lock, entity, "lock:", ":"), entity, id);
}

struct key keys_for_version(const struct entity_config *entity, uint64_t name)
{
    struct key key;
    finish(start(key.text, entity, "cache:", ":"), entity, version_id(name).text);
    return key;
}

struct key keys_for_entity(const struct entity_config *entity, const char *name)
{
    struct key key;
    stpcpy(start(key.text, entity, "shopcache:{", "}:"), name);
    return key;
}

struct key keys_for_schedule(const struct entity_config *entity, const char *name)
{
    struct key key;
    char *end = start_kind(key.text, entity, "shopcache:{");
    stpcpy(stpcpy(stpcpy(end, entity->name), "}:"), name);
    return key;
}

struct key keys_for_primary(const struct entity_config *entity, uint32_t tag, const char *name)
{
    if (entity->redis->mode != MODE_CLUSTER)
        return keys_for_entity(entity, name);
    struct key key;
    char kind[32];
    snprintf(kind, sizeof kind, "shopcache:{%" PRIu32 "}:", tag);
    stpcpy(start(key.text, entity, kind, ":"), name);
    return key;
}

struct key keys_for_all(const struct redis_config *redis, const struct topology *topology,
                        size_t primary, const char *name)
{
    struct key key;
    char *end = stpcpy(stpcpy(key.text, redis->prefix ? redis->prefix : ""), "shopcache:");
    if (redis->mode == MODE_CLUSTER && primary < topology->count)
        end += sprintf(end, "{%" PRIu32 "}:", topology->primaries[primary].tag);
    stpcpy(end, name);
    return key;
}

struct key keys_pattern(const struct entity_config *entity, bool of_any_entity)
{
    struct key key;
    char *end = start_kind(key.text, entity->source, "cache:");
    if (!of_any_entity)
        end = stpcpy(stpcpy(end, entity->source->name), ":");
    stpcpy(end, "*");
    return key;
}

struct span keys_entity_name(const struct redis_config *redis, const char *key)
{
    struct span rest = span_of(key);
    span_take(&rest, span_of(redis->prefix ? redis->prefix : ""));
    span_cut(&rest, ':');
    return span_cut(&rest, ':');
}

enum key_kind keys_read(const struct entity *entity, const char *key, struct span *id)
{
    const char *last = strrchr(key, ':');
    *id = span_of(last ? last + 1 : "");
    if (span_take(id, SPAN("{")))
        *id = span_cut(id, '}');
    if (id->length > ID_MAX_BYTES)
        return KEY_OTHER;
    struct keys keys;
    char *text = span_copy(*id);
    keys_for(&keys, entity->config, text);
    free(text);
    enum key_kind kind = strcmp(key, keys.hot) == 0     ? KEY_HOT
                         : strcmp(key, keys.plain) == 0 ? KEY_PLAIN
                                                        : KEY_OTHER;
    return kind && id_is_valid(entity->table, *id) ? kind : KEY_OTHER;
}

bool keys_is_outdated(const struct entity_config *entity, const char *key)
{
    struct key own;
    struct span rest = span_of(key);
    start(own.text, entity, "cache:", ":");
    size_t shared = strlen(own.text) - strlen(entity->stored_name) + strlen(entity->source->name);
    if (!span_take(&rest, (struct span){own.text, shared}))
        return false;
    const char *label = entity->source == entity ? "" : entity->name;
    struct span hash = rest;
    if (span_take(&hash, span_of(label)) && span_take(&hash, SPAN("@")))
        span_cut(&rest, ':');
    else if (*label)
        return false;
    start(own.text, entity, "cache:", ":hot:");
    return span_take(&rest, SPAN("hot:")) && strncmp(key, own.text, strlen(own.text)) != 0 &&
           !config_is_always_hot(entity);
}
