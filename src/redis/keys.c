#include "redis/keys.h"

#include <stdio.h>

/* Writes the prefix, `kind`, the entity's name and `rest`, and returns the end. */
static char *start(char *key, const struct entity_config *entity, const char *kind,
                   const char *rest)
{
    const char *prefix = entity->redis->prefix;
    return stpcpy(stpcpy(stpcpy(stpcpy(key, prefix ? prefix : ""), kind), entity->name), rest);
}

static const char *hot_part(const struct entity_config *entity)
{
    return entity->layout == LAYOUT_LOGICAL ? ":" : ":hot:";
}

void keys_for(struct keys *keys, const struct entity_config *entity, int64_t id)
{
    char digits[24];
    /* In a cluster the braces are a hash tag, which keeps an id's keys in one slot. */
    bool is_tagged = entity->redis->mode == MODE_CLUSTER;
    int length = snprintf(digits, sizeof digits, is_tagged ? "{%" PRId64 "}" : "%" PRId64, id);
    stpcpy(start(keys->plain, entity, "cache:", ":"), digits);
    stpcpy(start(keys->hot, entity, "cache:", hot_part(entity)), digits);
    stpcpy(start(keys->lock, entity, "lock:", ":"), digits);
    digits[length - is_tagged] = '\0';
    stpcpy(stpcpy(stpcpy(keys->notice, entity->name), ":"), digits + is_tagged);
}

struct key keys_for_entity(const struct entity_config *entity, const char *name)
{
    struct key key;
    stpcpy(start(key.text, entity, "shopcache:{", "}:"), name);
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

struct key keys_pattern(const struct entity_config *entity, enum key_kind kind, bool of_any_entity)
{
    struct key key;
    char *end = start(key.text, entity, kind == KEY_LOCK ? "lock:" : "cache:", "");
    if (of_any_entity)
        end -= strlen(entity->name);
    else
        end = stpcpy(end, kind == KEY_HOT ? hot_part(entity) : ":");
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

enum key_kind keys_read(const struct entity_config *entity, const char *key, int64_t *id)
{
    const char *last = strrchr(key, ':');
    struct span rest = span_of(last ? last + 1 : "");
    struct keys keys;
    span_take(&rest, SPAN("{"));
    if (!span_to_id(span_take_digits(&rest), id))
        return KEY_OTHER;
    keys_for(&keys, entity, *id);
    return strcmp(key, keys.hot) == 0     ? KEY_HOT
           : strcmp(key, keys.plain) == 0 ? KEY_PLAIN
           : strcmp(key, keys.lock) == 0  ? KEY_LOCK
                                          : KEY_OTHER;
}
