/* What the keeper does for each entity, a little at a time. These block. */
#pragma once

#include "cache/agenda.h"
#include "cache/pins.h"

/* All zeros to begin with. */
struct chores {
    int64_t describe_at;
    uint64_t shape;
    int64_t note_at;
    int64_t prune_at;
    int64_t audit_at;
    struct redis_scan audit_scan;
    struct pins pins;
    struct agenda_news news;
};

/* Keeps the table's description current, for the keeper and for the workers. */
void chores_describe(struct chores *chores, struct stores *stores, struct entity *entity,
                     bool has_redis, int64_t now);

/* Notes, hot keys, the audit, pruning and pins. Returns whether there is more to do. */
bool chores_do(struct chores *chores, struct stores *stores, struct entities *entities,
               struct entity *entity, int64_t now);
