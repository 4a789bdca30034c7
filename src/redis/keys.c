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

struct key keys_agenda(const struct entity_config *entity, const char *name)
{
    struct key key;
    join(key.text, "shopcache:{", entity->name, "}:", name);
    return key;
}

struct key keys_pattern(const struct entity_config *entity, bool only_hot)
{
    struct key key;
    join(key.text, "cache:", entity->name, only_hot ? ":hot:" : ":", "*");
    return key;
}

bool keys_id(const struct entity_config *entity, const char *key, int64_t *id)
{
    const char *last = strrchr(key, ':');
    struct keys keys;
    if (!last || !span_to_id(span_of(last + 1), id))
        return false;
    keys_for(&keys, entity, *id);
    return strcmp(key, keys.plain) == 0 || strcmp(key, keys.hot) == 0;
}
