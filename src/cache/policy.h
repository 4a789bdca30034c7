/* The cache's decisions. They do no I/O, and take the time and randomness as arguments. */
#pragma once

#include "entity/entry.h"
#include "redis/redis.h"

/* From `life` to `percent` more, so that what was stored together does not expire together. */
int64_t policy_jitter(int64_t life, int64_t percent, uint32_t random);

/* Reads the reply to "MGET hot plain". A hot entry decides, even one that is damaged or revoked. */
void policy_choose_entry(struct entry *entry, const struct table *table, int64_t id,
                         const redisReply *hot_and_plain);

/* How long a reader that has waited `waited` for another's load pauses before it looks again. */
int64_t policy_retry_pause(int64_t waited, int64_t lock_wait);
