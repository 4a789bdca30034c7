/* Checks that the Redis deployment suits the way in which shopcache lays out entries and keys. */
#pragma once

#include "redis/redis.h"

enum layout_verdict {
    LAYOUT_AGREES,
    LAYOUT_UNKNOWN, /* Redis is down, or failed for another reason; see `error` */
    LAYOUT_CLASHES, /* Redis must not be used; `error` gives the cause and the fix */
};

/*
 * Checks that one script can reach an entity's checkpoint and the keys of any of its ids, which may
 * not hold behind a proxy that shards keys. It blocks, and `redis` must be a blocking client. It
 * deletes the trial keys that it sets. With mode = cluster it returns LAYOUT_AGREES at once.
 */
enum layout_verdict layout_check_proxy(struct redis *redis, const struct entity_config *entity,
                                       struct error *error);
