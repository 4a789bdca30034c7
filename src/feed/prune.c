#include "feed/prune.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "db/changes.h"

/* Age is told by this keeper's steady clock, so a node that often restarts needs a count too. */
#define MOST_RECORDS 1000000

#define SHORTEST_TTL (5 * SECOND)

bool prune_step(struct pruning *pruning, struct backends *backends, const struct entity *entity,
                int64_t now)
{
    const struct entity_config *config = entity->config;
    int64_t position = backends->health->sync_states[entity->index].position;
    /* A snapshot that is older than this holds no ordinary entry, so sweeping it loses little. */
    int64_t ttl = policy_jitter(MAX(config->ttl, config->null_ttl), config->jitter, UINT32_MAX);
    if (!pruning->marked_at || now - pruning->marked_at >= MAX(ttl, SHORTEST_TTL)) {
        pruning->last = MAX(pruning->last, pruning->mark);
        pruning->mark = position;
        pruning->marked_at = now;
    }
    pruning->last = MAX(pruning->last, position - MOST_RECORDS);
    if (position < pruning->last) /* the change table has been made anew */
        *pruning = (struct pruning){0};
    return pruning->pruned < pruning->last &&
           (changes_prune(backends->db, entity, &pruning->pruned, pruning->last) ||
            backends_mysql_failed(backends)) &&
           pruning->pruned < pruning->last;
}
