/*
 * The only way to read an id's entries from Redis: together with the checkpoint and the lease,
 * which say whether they are current, and with the id's versions if it has any.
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

/* One key that a fetch reads, and where. */
struct spot {
    struct fetch *fetch;
    size_t slot;
    size_t primary;
    /*
     * The approved lineage, from before the fetch. By the time of the reply, an old lineage may
     * have come back with a snapshot and been approved again, at a position that it did not have
     * then.
     */
    uint64_t lineage;
    /* In a cluster, what its own primary's checkpoint and lease say. */
    enum verdict verdict;
    struct epoch epoch;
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
    const struct versions *versions; /* NULL if the id has none, or they are not known */
    /* Unless it is 0, a missing version is created, and each is given this TTL, in ms. */
    int64_t version_ttl;
    /*
     * Called exactly once, from the Redis client's loop and never from fetch_start. `entries` is an
     * array that starts with the hot and the plain value, and lasts only for the call. It is NULL
     * if Redis failed.
     */
    void (*done)(struct fetch *fetch, const redisReply *entries);

    /* Set for `done`. */
    enum verdict verdict; /* the worst of the keys' verdicts; VERDICT_FOREIGN if one was not read */
    struct epoch epoch;   /* on the entries' primary */
    int64_t ttl;          /* the least that is left of the plain entry's TTL, in ms */
    uint64_t proof;       /* of the versions as they are now; 0 if one is missing */
    struct spot spot;     /* of the entries */

    struct redis *redis;
    struct redis_line line;
    struct spot *version_spots; /* in a cluster, while versions are being read */
    size_t pending;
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

/*
 * In `done`, fills `entry` from the fetch's entries. If there is a hot entry, the plain one is
 * ignored, even if the hot entry is damaged or invalidated. An empty hot value counts as no hot
 * entry. With neither, the state is ENTRY_MISSING. An entry is ENTRY_INVALIDATED if its versions
 * give another proof, and a plain one also once its :now has moved. The verdict is not looked at.
 *
 * `entry` must be zeroed or from an earlier call, because its `row` buffer is reused. The caller
 * frees `row`, whose contents mean something only with ENTRY_ROW.
 */
void fetch_choose_entry(const struct fetch *fetch, const redisReply *entries, struct entry *entry);
