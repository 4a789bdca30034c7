/*
 * What a crew's keeper and workers know of the backends and of each entity, in shared memory.
 * Any thread opens a breaker; only the keeper closes one, after a probe.
 */
#pragma once

#include "shm/local.h"
#include "shm/response_cache.h"
#include "shm/sync_state.h"

#define HEALTH_MAX_ENTITIES RESPONSE_CACHE_ENTITIES

/* The breakers below this one are those of Redis's primaries. */
#define BREAKER_MYSQL SYNC_MAX_PRIMARIES

enum feed_state {
    FEED_ON,
    FEED_NO_TABLE, /* there is no change table that this node may read */
    FEED_TOO_OLD,  /* its format */
    FEED_TOO_NEW,
};

struct health {
    bool has_keeper; /* false in a command, which prints its own errors */
    int64_t started_at;
    int64_t max_lag;
    struct breaker {
        _Atomic uint64_t opened; /* how many times */
        _Atomic uint64_t closed;
    } breakers[BREAKER_MYSQL + 1];
    atomic_bool has_logged[2]; /* that Redis, and that MySQL, is away */

    const struct response_cache *response_cache; /* NULL without [local] file */
    _Atomic uint64_t hits_taken;

    /* What the keeper passes on: each table's description, and where Redis's primaries are. */
    struct local *bulletin;
    _Atomic uint64_t topology_version;
    _Atomic size_t primary_count;
    atomic_bool has_slots[SYNC_MAX_PRIMARIES];

    /* The MySQL server that the keeper follows, or 0, and why that is not the primary, if so. */
    _Atomic uint64_t server;
    _Atomic enum bypass_reason server_bypass;
    _Atomic enum replica replica;

    _Atomic int64_t doubted_at;     /* see health_doubt */
    size_t sync_slot;               /* in node->synced_at */
    _Atomic size_t unsynced_entity; /* what a sync last waited for: an index, or past the last */

    _Atomic enum feed_state feed;
    struct sync_state sync_states[HEALTH_MAX_ENTITIES]; /* by the entity's index */
};

/* With a keeper, Redis's breaker starts open. Call it before forking. */
struct health *health_new(bool has_keeper, int64_t max_lag);
void health_free(struct health *health);

/* Opens the breaker, and logs `reason` unless its backend was away already. */
void health_open(struct health *health, size_t breaker, const char *reason);
bool health_is_open(const struct health *health, size_t breaker);

/* Take a ticket before a probe. Closing with it leaves open a breaker that was opened since. */
uint64_t health_ticket(const struct health *health, size_t breaker);
void health_close(struct health *health, size_t breaker, uint64_t ticket);

/* Is any of the primaries away? */
bool health_lacks_redis(const struct health *health);

/*
 * Records that Redis may lack a revocation made before `time`: one failed, or a new link may lead
 * to a server that has lost some. See cache/fetch.c.
 */
void health_doubt(struct health *health, int64_t time);

/* May even a row that has just been selected be old? */
static inline bool health_doubts_server(const struct health *health)
{
    return health->server_bypass || health->replica == REPLICA_BEHIND;
}

/* How long ago the entity was last sure to be current. */
int64_t health_lag(const struct health *health, size_t entity, int64_t now);

/* Why the entity is read from MySQL although Redis is there, or BYPASS_NONE. */
enum bypass_reason health_bypass_reason(const struct health *health, size_t entity, int64_t now);
