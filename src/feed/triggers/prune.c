#include "feed/triggers/prune.h"

#include "base/clock.h"
#include "cache/policy.h"
#include "feed/triggers/changes.h"

/*
 * A record's age is measured on this keeper's steady clock, from the keeper's start. A node that
 * restarts often would never prune by age, so the log is also limited to this many records.
 */
#define MOST_RECORDS 1000000

#define SHORTEST_TTL (5 * SECOND)
#define PERIOD (2 * SECOND)

/*
 * Records are kept for the longest TTL. A Redis snapshot that is older holds no ordinary entry, so
 * little is lost when its checkpoint finds a gap and it is flushed.
 */
static int64_t find_longest_ttl(const struct entities *entities)
{
    int64_t longest = SHORTEST_TTL;
    for (size_t i = 0; i < entities->count; i++) {
        const struct entity_config *config = entities->items[i].config;
        int64_t ttl = policy_jitter(MAX(config->ttl, config->null_ttl), config->jitter, UINT32_MAX);
        longest = MAX(longest, ttl);
    }
    return longest;
}

static void begin(struct pruning *pruning, const struct feed *feed, int64_t now)
{
    int64_t head = feed->head.number;
    if (head < pruning->sampled_position) /* the database has been restored */
        *pruning = (struct pruning){0};
    if (!pruning->sampled_at || now - pruning->sampled_at >= find_longest_ttl(feed->entities)) {
        pruning->last = MAX(pruning->last, pruning->sampled_position);
        pruning->sampled_position = head;
        pruning->sampled_at = now;
    }
    pruning->last = MAX(pruning->last, head - MOST_RECORDS);
    pruning->pruned = INT64_MIN; /* collapsed rows have negative positions */
    pruning->due_at = now + PERIOD;
}

bool prune_step(struct pruning *pruning, struct feed *feed)
{
    int64_t now = clock_steady();
    if (pruning->pruned == pruning->last && now >= pruning->due_at)
        begin(pruning, feed, now);
    if (pruning->pruned < pruning->last &&
        !changes_prune(feed->backends->db, &pruning->pruned, pruning->last)) {
        pruning->pruned = pruning->last;
        return backends_mysql_failed(feed->backends);
    }
    return pruning->pruned < pruning->last;
}
