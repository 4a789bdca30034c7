/* The cache's decisions. They do no I/O, and take the time and randomness as arguments. */
#pragma once

#include "entity/entry.h"
#include "redis/redis.h"

/* Lengthens `life` by up to `percent`, so that what was stored together does not expire so. */
int64_t policy_jitter(int64_t ttl, int64_t percent, uint32_t random);

/* When a hot entry should be rebuilt, so that nobody sees it expired. All by the wall clock. */
int64_t policy_refresh_time(const struct entity_config *config, int64_t expires_at, int64_t now,
                            uint32_t random);

/* Could policy_refresh_time have chosen `now`, or an earlier time? */
bool policy_is_near_expiry(const struct entity_config *config, int64_t expires_at, int64_t now);

/* The Redis TTL of a promoted entry. It only matters once no node is left to demote the entry. */
int64_t policy_promoted_ttl(const struct entity_config *config, uint32_t random);

/* Reads a reply that starts with the hot and the plain key. A hot entry decides, even one that is
 * damaged or revoked. */
void policy_choose_entry(struct entry *entry, const struct table *table, const char *id,
                         const redisReply *hot_and_plain);

/* How long a reader that has waited `waited` for another's load pauses before it looks again. */
int64_t policy_retry_pause(int64_t waited, int64_t lock_wait);

/* Spaces out the probes that close a breaker. All zeros to begin with. */
struct pace {
    int64_t last;
    int64_t pause;
};

/* Is it time for a probe? The pause doubles while probes follow each other. */
bool policy_may_probe(struct pace *pace, int64_t now);

/* Detects a flood of ids that do not exist. All zeros to begin with. */
struct flood {
    int64_t drains_at;
};

void policy_count_absent(struct flood *flood, size_t count, int64_t now);

/* How long misses should gather between one SELECT and the next: 0 unless there is a flood. */
int64_t policy_gather_time(const struct flood *flood, int64_t now);
