/* The names that shopcache uses in Redis. */
#pragma once

#include "config/config.h"

#define KEY_SIZE 160

/* Where a revoked or replaced entry is announced, as "shop:17". */
#define KEYS_CHANNEL "shopcache:revoked"

struct keys {
    char plain[KEY_SIZE];  /* cache:shop:17 */
    char hot[KEY_SIZE];    /* cache:shop:hot:17 */
    char lock[KEY_SIZE];   /* lock:shop:17 */
    char notice[KEY_SIZE]; /* not a key: the message for KEYS_CHANNEL */
};

void keys_for(struct keys *keys, const struct entity_config *entity, int64_t id);
