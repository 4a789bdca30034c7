/* Whether Redis suits the way in which we lay out entries and keys. These block. */
#pragma once

#include "redis/redis.h"

enum layout_verdict {
    LAYOUT_AGREES,
    LAYOUT_UNKNOWN, /* Redis is away */
    LAYOUT_CLASHES, /* Redis must be left alone; `error` says why, and what mends it */
};

/*
 * Can one script reach an entity's checkpoint and any of its ids' keys? Behind a proxy it may not.
 * `redis` is a blocking client. A cluster always agrees, and no key is left behind.
 */
enum layout_verdict layout_check_proxy(struct redis *redis, const struct entity_config *entity,
                                       struct error *error);
