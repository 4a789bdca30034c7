#include "feed/feed.h"

#include "feed/tail.h"

struct feed *feed_new(struct backends *backends, struct entities *entities)
{
    struct feed *feed =
        must_have(calloc(1, sizeof *feed + entities->count * sizeof *feed->table_states));
    feed->backends = backends;
    feed->entities = entities;
    feed->tail = config_has_binlog(db_config(backends->db)) ? tail_new(entities) : NULL;
    for (size_t i = 0; i < entities->count; i++) {
        struct table_state *table_state = &feed->table_states[i];
        table_state->page.entity = table_state->entity = &entities->items[i];
        table_state->log = &feed->table_states[table_state->entity->source->index];
        table_state->sync_state = &backends->health->sync_states[i];
        table_state->complete_at = SYNC_NEVER;
    }
    return feed;
}

void feed_free(struct feed *feed)
{
    if (feed->tail)
        tail_free(feed->tail);
    sweeps_clear(&feed->sweeps);
    free(feed);
}

bool feed_leave_gap(struct feed *feed, struct table_state *table_state, int64_t at_least)
{
    struct db *db = feed->backends->db;
    return (changes_leave_gap(db, table_state->entity, at_least) &&
            changes_read_head(db, table_state->entity, &table_state->log->head)) ||
           backends_mysql_failed(feed->backends);
}
