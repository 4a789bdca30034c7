#include "shm/health.h"

#include "base/clock.h"
#include "base/log.h"

static const struct {
    const char *level;
    const char *raised;
    const char *cleared;
} messages[FAULT_COUNT] = {
    [FAULT_REDIS] = {"warning", "Redis is away, so reads go to MySQL", "Redis is back"},
    [FAULT_MYSQL] = {"warning", "MySQL is away, so only what is cached is served", "MySQL is back"},
    [FAULT_REPLAY] = {"info", "replaying recent changes", "the replay has finished"},
};

void health_start(struct health *health)
{
    health->has_keeper = true;
    health->drained_at = clock_steady();
    health->faults[FAULT_REDIS].raised++;
}

void health_raise(struct health *health, enum fault fault, const char *reason)
{
    health->faults[fault].raised++;
    if (health->has_keeper && messages[fault].raised &&
        !atomic_exchange(&health->faults[fault].is_logged, true))
        log_line(messages[fault].level, "%s: %s", messages[fault].raised, reason);
}

bool health_has(const struct health *health, enum fault fault)
{
    uint64_t cleared = health->faults[fault].cleared;
    return health->faults[fault].raised != cleared;
}

uint64_t health_ticket(const struct health *health, enum fault fault)
{
    return health->faults[fault].raised;
}

void health_clear(struct health *health, enum fault fault, uint64_t ticket)
{
    /* Two keepers overlap during a reload, and the slower one must not undo the other's work. */
    uint64_t cleared = health->faults[fault].cleared;
    while (cleared < ticket &&
           !atomic_compare_exchange_weak(&health->faults[fault].cleared, &cleared, ticket))
        continue;
    if (!health_has(health, fault) && atomic_exchange(&health->faults[fault].is_logged, false))
        log_info("%s", messages[fault].cleared);
}

uint64_t health_trust(const struct health *health)
{
    uint64_t doubts = health_ticket(health, FAULT_BEHIND) + health_ticket(health, FAULT_REPLAY);
    if (health_has(health, FAULT_REDIS) || health_has(health, FAULT_BEHIND) ||
        health_has(health, FAULT_REPLAY))
        return 0;
    return doubts + 1;
}
