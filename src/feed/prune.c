#include "feed/prune.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "db/changes.h"

/*
 * A record's age is measured on this keeper's steady clock, from the keeper's start. A node that
 * restarts often would never prune by age, so the log is also limited to this many records.
 */
#define MOST_RECORDS 1000000

#define SHORTEST_TTL (5 * SECOND)

bool prune_step(struct pruning *pruning, struct backends *backends, const struct entity *entity,
                int64_t now)
{
    const struct entity_config *config = entity->config;
    int64_t position = backends->health->sync_states[entity->index].position;
    /*
     * Keep records for the longest TTL. A Redis snapshot that is older holds no ordinary entry, so
     * little is lost when its checkpoint finds a gap and it is flushed.
     */
    int64_t ttl = policy_jitter(MAX(config->ttl, config->null_ttl), config->jitter, UINT32_MAX);
    if (!pruning->sampled_at || now - pruning->sampled_at >= MAX(ttl, SHORTEST_TTL)) {
        pruning->last = MAX(pruning->last, pruning->sampled_position);
        pruning->sampled_position = position;
        pruning->sampled_at = now;
    }
    pruning->last = MAX(pruning->last, position - MOST_RECORDS);
    if (position < pruning->last) /* the change table has been created again */
        *pruning = (struct pruning){0};
    return pruning->pruned < pruning->last &&
           (changes_prune(backends->db, entity, &pruning->pruned, pruning->last) ||
            backends_mysql_failed(backends)) &&
           pruning->pruned < pruning->last;
}
