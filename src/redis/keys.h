/* The names that shopcache uses in Redis. */
#pragma once

#include "config/config.h"

#define KEY_SIZE 160

/* Where a revoked or replaced entry is announced, as "shop:17". */
#define KEYS_CHANNEL "shopcache:revoked"

/* Written, for a moment, to see whether Redis takes writes. */
#define KEYS_PROBE "shopcache:probe"

struct key {
    char text[KEY_SIZE];
};

struct keys {
    char plain[KEY_SIZE];  /* cache:shop:17 */
    char hot[KEY_SIZE];    /* cache:shop:hot:17 */
    char lock[KEY_SIZE];   /* lock:shop:17 */
    char notice[KEY_SIZE]; /* not a key: the message for KEYS_CHANNEL */
};

void keys_for(struct keys *keys, const struct entity_config *entity, int64_t id);

/* shopcache:KIND:shop, for what is kept about an entity as a whole. */
struct key keys_note(const struct entity_config *entity, const char *kind);

/* A SCAN pattern for the hot keys, and the id in a key that it found. False if that has none. */
struct key keys_hot_pattern(const struct entity_config *entity);
bool keys_hot_id(const struct entity_config *entity, const char *key, int64_t *id);
