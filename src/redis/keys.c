#include "redis/keys.h"

#include <stdio.h>

static void join(char *key, const char *kind, const char *name, const char *variant, const char *id)
{
    stpcpy(stpcpy(stpcpy(stpcpy(key, kind), name), variant), id);
}

void keys_for(struct keys *keys, const struct entity_config *entity, int64_t id)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, id);
    join(keys->plain, "cache:", entity->name, ":", digits);
    join(keys->hot, "cache:", entity->name, ":hot:", digits);
    join(keys->lock, "lock:", entity->name, ":", digits);
    join(keys->notice, "", entity->name, ":", digits);
}

struct key keys_note(const struct entity_config *entity, const char *kind)
{
    struct key key;
    join(key.text, "shopcache:", kind, ":", entity->name);
    return key;
}

struct key keys_hot_pattern(const struct entity_config *entity)
{
    struct key key;
    join(key.text, "cache:", entity->name, ":hot:", "*");
    return key;
}

bool keys_hot_id(const struct entity_config *entity, const char *key, int64_t *id)
{
    struct span rest = span_of(key);
    struct key pattern = keys_hot_pattern(entity);
    return span_take(&rest, (struct span){pattern.text, strlen(pattern.text) - 1}) &&
           span_to_id(rest, id);
}
