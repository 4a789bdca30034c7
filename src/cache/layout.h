/*
 * Checks that the Redis deployment suits the way in which shopcache lays out entries and keys. A
 * checkpoint must be on the same server as the entries that it covers, or that server could go back
 * to a snapshot unnoticed. So what looks like one primary has to be one server, and not a proxy in
 * front of several.
 *
 * These functions block, and `redis` must be a blocking client.
 */
#pragma once

#include "redis/redis.h"

enum layout_verdict {
    LAYOUT_AGREES,
    LAYOUT_UNKNOWN, /* Redis is down, or failed for another reason; see `error` */
    LAYOUT_CLASHES, /* Redis must not be used; `error` gives the cause and the fix */
};

/*
 * Checks that the keys of the entity's ids on `primary` are on one server. Outside a cluster, that
 * takes some trial keys, which it deletes again.
 */
enum layout_verdict layout_check_primary(struct redis *redis, const struct entity_config *entity,
                                         size_t primary, struct error *error);

/*
 * Repeats a part of layout_check_primary, for a proxy that may gain shards while it is in use. It
 * costs five commands at most and writes nothing, unless it has reason for the whole check.
 */
enum layout_verdict layout_recheck_primary(struct redis *redis, const struct entity_config *entity,
                                           size_t primary, struct error *error);

/* Runs layout_check_primary on each primary that has slots, until one does not agree. */
enum layout_verdict layout_check_proxy(struct redis *redis, const struct entity_config *entity,
                                       struct error *error);
