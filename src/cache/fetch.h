/*
 * The only way to read an id's entries from Redis: together with the checkpoint and the lease,
 * which say whether they are current.
 */
#pragma once

#include "cache/lease.h"
#include "redis/redis.h"
#include "shm/node.h"

enum verdict {
    VERDICT_FOREIGN,        /* another schema version: neither read nor store entries */
    VERDICT_POSSIBLY_STALE, /* do not use the entries, but a load may store */
    VERDICT_CURRENT,        /* entries of the epoch may be served */
};

/*
 * The caller embeds this struct, fills in the fields up to and including `done`, and keeps the
 * struct and what it points to alive until `done` is called. `table` must not be NULL.
 */
struct fetch {
    struct node *node;
    struct health *health;
    const struct entity *entity;
    const struct table *table;
    const char *id;
    /*
     * Called exactly once, from the Redis client's loop and never from fetch_start. `entries` is an
     * array that starts with the hot and the plain value, and lasts only for the call. It is NULL
     * if Redis failed.
     */
    void (*done)(struct fetch *fetch, const redisReply *entries);

    /* Set for `done`. */
    enum verdict verdict; /* VERDICT_FOREIGN if the lease was not read */
    struct epoch epoch;
    int64_t ttl; /* the least that is left of the plain entry's TTL, in ms */

    size_t slot;
    size_t primary;
    /*
     * The approved lineage, from before the fetch. By the time of the reply, an old lineage may
     * have come back with a snapshot and been approved again, at a position that it did not have
     * then.
     */
    uint64_t lineage;
};

/*
 * May a reader ask this primary for the entity? If not, it must go straight to MySQL. True when the
 * primary is up and trusted, the keeper has set no bypass reason, and either the
 * feed is within max_lag or MySQL is down. Reads only shared memory. `now` is by clock_steady, and
 * TOPOLOGY_NOWHERE gives false.
 */
bool fetch_is_allowed(const struct health *health, const struct entity *entity, size_t primary,
                      int64_t now);

/*
 * Sends the read of the id's entries, the checkpoint and the lease, and returns without waiting.
 * With a blocking client, `done` runs inside redis_wait. The entries may be served only if
 * `fetch->verdict` is VERDICT_CURRENT. `keys` are the id's, and `line` must lead to the primary
 * that owns them.
 */
void fetch_start(struct fetch *fetch, struct redis *redis, struct redis_line line,
                 const struct keys *keys);
