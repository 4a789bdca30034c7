#include "cache/policy.h"

#include "entity/id.h"

#define LONGEST_LEAD 2000
#define SHORTEST_PAUSE 2
#define LONGEST_PAUSE 25

#define FIRST_PROBE_PAUSE 25
#define LONGEST_PROBE_PAUSE 400
#define PROBE_RESET_TIME 5000

/*
 * A leaky bucket, measured in ms. Each absent id adds ABSENT_COST, so 100 ids a second drain away.
 * A level above FLOOD_LEVEL, which is a backlog of 20 ids, is a flood.
 */
#define ABSENT_COST 10
#define FLOOD_LEVEL 200
#define FLOOD_MAX_LEVEL 500
#define GATHER_TIME 25

int64_t policy_jitter(int64_t ttl, int64_t percent, uint32_t random)
{
    return ttl + (int64_t)((double)(ttl * percent) / 100 * random / UINT32_MAX);
}

int64_t policy_refresh_time(const struct entity_config *config, int64_t expires_at, int64_t now,
                            uint32_t random)
{
    int64_t ttl = MIN(MAX(expires_at - now, 0), config->hot_ttl);
    /* The refresh has a jitter of its own, because "warm --for" gives many ids the same expiry. */
    int64_t spread = policy_jitter(ttl, MIN(config->jitter, 50), random) - ttl;
    return expires_at - MIN(ttl / 3, LONGEST_LEAD) - spread;
}

bool policy_is_near_expiry(const struct entity_config *config, int64_t expires_at, int64_t now)
{
    return now >= policy_refresh_time(config, expires_at, expires_at - config->hot_ttl, UINT32_MAX);
}

int64_t policy_promoted_ttl(const struct entity_config *config, uint32_t random)
{
    return policy_jitter(MAX(config->ttl, 3 * config->hot_ttl + config->cool_after), config->jitter,
                         random);
}

int64_t policy_ttl(const struct entity_config *config, const char *id, bool has_row)
{
    return config->kind != KIND_ENTITY || (has_row && !id_is_own(id)) ? config->ttl
                                                                      : config->null_ttl;
}

int64_t policy_copy_ttl(const struct entity_config *config, const struct entry *entry, int64_t left)
{
    if (!config->renew_on_read || entry->state != ENTRY_ROW)
        return left;
    return MIN(left, MAX(left - config->ttl / 2, SYNC_UNCONFIRMED_TTL));
}

int64_t policy_version_ttl(const struct entity_config *config)
{
    int64_t ttl = MAX(policy_ttl(config, "", false), 3 * config->hot_ttl + config->cool_after);
    return policy_jitter(ttl, config->jitter, UINT32_MAX) + config->lock_ttl;
}

struct allowance policy_allowance(const struct entity_config *config)
{
    return (struct allowance){
        config->kind == KIND_ENTITY ? POLICY_NEGATIVE_ENTRIES : config->quota,
        policy_jitter(policy_ttl(config, "", false), config->jitter, UINT32_MAX)};
}

int64_t policy_retry_pause(int64_t waited, int64_t lock_wait)
{
    return MIN(MIN(MAX(waited / 2, SHORTEST_PAUSE), LONGEST_PAUSE), MAX(lock_wait - waited, 0));
}

bool policy_may_probe(struct pace *pace, int64_t now)
{
    int64_t elapsed = now - pace->last;
    if (elapsed < pace->pause)
        return false;
    bool follows = pace->pause && elapsed < PROBE_RESET_TIME;
    *pace =
        (struct pace){now, follows ? MIN(2 * pace->pause, LONGEST_PROBE_PAUSE) : FIRST_PROBE_PAUSE};
    return true;
}

void policy_count_absent(struct flood *flood, size_t count, int64_t now)
{
    flood->drains_at =
        MIN(MAX(flood->drains_at, now) + (int64_t)count * ABSENT_COST, now + FLOOD_MAX_LEVEL);
}

int64_t policy_gather_time(const struct flood *flood, int64_t now)
{
    return flood->drains_at - now > FLOOD_LEVEL ? GATHER_TIME : 0;
}
