/*
 * The cache's decisions. They do no I/O, and take the time and randomness as arguments. Durations
 * are in ms, and `random` is uniform from 0 to UINT32_MAX.
 */
#pragma once

#include "entity/entry.h"
#include "shm/node.h"

/*
 * Returns `ttl * (1 + percent / 100 * random / UINT32_MAX)`, so that entries that are stored
 * together do not expire together.
 */
int64_t policy_jitter(int64_t ttl, int64_t percent, uint32_t random);

/*
 * Returns when to refresh a hot entry so that no reader sees it expired. All times are by the wall
 * clock. With `left` as the time until `expires_at`, limited to hot_ttl, the result is
 * `expires_at - min(left / 3, 2 s) - spread`. The spread is random, and at most `min(jitter, 50)`
 * percent of `left`.
 */
int64_t policy_refresh_time(const struct entity_config *config, int64_t expires_at, int64_t now,
                            uint32_t random);

/* Has `now` reached the earliest time that policy_refresh_time could choose for this expiry? */
bool policy_is_near_expiry(const struct entity_config *config, int64_t expires_at, int64_t now);

/*
 * Returns the Redis TTL of a promoted entry: `max(ttl, 3 * hot_ttl + cool_after)`, with jitter.
 * This TTL only matters once no node is left to demote the entry.
 */
int64_t policy_promoted_ttl(const struct entity_config *config, uint32_t random);

/* Returns the TTL of a plain entry that has a row, or of a negative one, before its jitter. */
int64_t policy_ttl(const struct entity_config *config, const char *id, bool has_row);

/*
 * Returns the TTL of a local copy of an entry that has `left` of its own. A copy's reads do not
 * reach Redis. So with renew_on_read, it ends when the entry is due for renewal, at half of `ttl`.
 */
int64_t policy_copy_ttl(const struct entity_config *config, const struct entry *entry,
                        int64_t left);

/* Returns the TTL of a version, which outlasts each result that depends on it. */
int64_t policy_version_ttl(const struct entity_config *config);

/*
 * Clients can invent ids without end, so what those put in Redis is limited (see node_spend). A
 * list or a query has its `quota` of bytes for each `ttl`. An entity has POLICY_NEGATIVE_ENTRIES
 * for each `null_ttl`, which its ids in other spellings share.
 */
#define POLICY_NEGATIVE_ENTRIES 5000
struct allowance policy_allowance(const struct entity_config *config);

/*
 * Returns how long a reader that has waited `waited` for another loader pauses before it looks
 * again: `waited / 2`, kept between 2 and 25 ms, and cut short so as not to pass `lock_wait`.
 */
int64_t policy_retry_pause(int64_t waited, int64_t lock_wait);

/* Exponential backoff for the probes that close a breaker. All zeros to begin with. */
struct pace {
    int64_t last;
    int64_t pause;
};

/*
 * Returns true if a probe is due, and then records that one is made at `now`. The pause between
 * probes doubles from 25 ms to 400 ms, and starts over after 5 s without a probe.
 */
bool policy_may_probe(struct pace *pace, int64_t now);

/* Detects a flood of ids that do not exist. All zeros to begin with. */
struct flood {
    int64_t drains_at;
};

/* Records that `count` ids were not found in MySQL. */
void policy_count_absent(struct flood *flood, size_t count, int64_t now);

/*
 * Returns how long to collect misses between one SELECT and the next: 25 ms during a flood, which
 * is more than about 100 absent ids a second, and otherwise 0.
 */
int64_t policy_gather_time(const struct flood *flood, int64_t now);
