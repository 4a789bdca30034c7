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
