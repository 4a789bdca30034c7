#include "cache/policy.h"

#define SHORTEST_PAUSE 2
#define LONGEST_PAUSE 25

int64_t policy_jitter(int64_t life, int64_t percent, uint32_t random)
{
    return life + (int64_t)((double)(life * percent) / 100 * random / UINT32_MAX);
}

void policy_choose_entry(struct entry *entry, const struct table *table, int64_t id,
                         const redisReply *hot_and_plain)
{
    entry->state = ENTRY_MISSING;
    for (size_t i = 0; i < hot_and_plain->elements && entry->state == ENTRY_MISSING; i++) {
        const redisReply *value = hot_and_plain->element[i];
        if (value->type == REDIS_REPLY_STRING)
            entry_read(entry, table, id, (struct span){value->str, value->len}, i == 0);
    }
}

int64_t policy_retry_pause(int64_t waited, int64_t lock_wait)
{
    return MIN(MIN(MAX(waited / 2, SHORTEST_PAUSE), LONGEST_PAUSE), MAX(lock_wait - waited, 0));
}
