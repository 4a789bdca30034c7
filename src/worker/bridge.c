#include "worker/bridge.h"

#include "base/clock.h"
#include "cache/generation.h"
#include "worker/copies.h"

/* A write reads its row whether or not that passes `where`, so such an entity gets no bridge. */
struct buf *bridge_begin(struct bridge *bridge, const struct worker *worker,
                         const struct entity *entity, const struct table *table, const char *id)
{
    const struct entity_config *config = entity->config;
    int64_t now = clock_steady();
    struct copy copy;
    bool is_hot =
        (config->hot_rate && node_rate(worker->node, entity->index, id, now) >= config->hot_rate) ||
        (copies_find(worker, entity, id, &bridge->row, &copy) && copy.stamp.expires_at);
    buf_clear(&bridge->row);
    if (!is_hot || config->where.sql)
        return NULL;
    bridge->table = table;
    bridge->stamp = copies_stamp(
        worker, entity, generation_of(worker->node, worker->health, entity, id, NULL) + 1, now);
    /* The feed never comes for a write that changed nothing. */
    bridge->stamp.ends_at = MIN(bridge->stamp.ends_at, now + SYNC_UNCONFIRMED_TTL);
    bridge->stamp.expires_at = clock_wall() + 2 * SYNC_UNCONFIRMED_TTL;
    return &bridge->row;
}

void bridge_keep(const struct bridge *bridge, const struct worker *worker,
                 const struct entity *entity, const char *id)
{
    struct buf scratch = {0};
    if (bridge->row.length && bridge->table == entity->table)
        copies_keep(worker, entity, id, &scratch,
                    &(struct copy){bridge->stamp, .row = buf_span(&bridge->row)});
    buf_free(&scratch);
}
