/* The names that shopcache uses in Redis. */
#pragma once

#include "config/config.h"

#define KEY_SIZE 160

/* Where a revoked or replaced entry is announced, as "shop:17". */
#define KEYS_CHANNEL "shopcache:revoked"

struct key {
    char text[KEY_SIZE];
};

struct keys {
    char plain[KEY_SIZE];  /* cache:shop:17 */
    char hot[KEY_SIZE];    /* cache:shop:hot:17; with layout = logical, the same as `plain` */
    char lock[KEY_SIZE];   /* lock:shop:17 */
    char notice[KEY_SIZE]; /* not a key: the message for KEYS_CHANNEL */
};

void keys_for(struct keys *keys, const struct entity_config *entity, int64_t id);

/* shopcache:{shop}:NAME, for an entity as a whole. The braces keep these in one cluster slot. */
struct key keys_for_entity(const struct entity_config *entity, const char *name);

/* A SCAN pattern for an entity's entries, or only the hot ones. */
struct key keys_pattern(const struct entity_config *entity, bool only_hot);

/* The id of an entry's key. False for other keys that a pattern finds, such as cache:shop:types. */
bool keys_id(const struct entity_config *entity, const char *key, int64_t *id);
