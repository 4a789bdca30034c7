#include "feed/feed.h"

struct feed *feed_new(struct backends *backends, struct entities *entities)
{
    struct feed *feed = NEW(struct feed, 1);
    feed->backends = backends;
    feed->entities = entities;
    feed->examinations = NEW(struct examination, entities->source_count);
    feed->is_unfit = NEW(bool, entities->slot_count);
    feed->coverage = NEW(struct coverage, entities->slot_count);
    feed_switch(feed, NULL);
    return feed;
}

void feed_free(struct feed *feed)
{
    feed_switch(feed, NULL);
    free(feed->examinations);
    free(feed->is_unfit);
    free(feed->coverage);
    free(feed);
}

void feed_switch(struct feed *feed, const struct feed_ops *ops)
{
    if (feed->ops)
        feed->ops->close(feed);
    feed->ops = ops;
    feed->state = NULL;
    feed->bypass = BYPASS_NONE;
    feed->has_head = false;
    feed->head = (struct position){0};
    for (size_t i = 0; i < feed->entities->slot_count; i++)
        feed->coverage[i] = (struct coverage){.complete_at = SYNC_NEVER, .verified_at = SYNC_NEVER};
    for (size_t i = 0; i < feed->entities->source_count; i++)
        feed->examinations[i].needs_examining = true;
    if (ops)
        ops->open(feed);
}

static void add_parent(struct sync_state *sync_state, size_t *count, const char *table,
                       const char *column)
{
    if (*count < SYNC_MAX_PARENTS)
        sync_state->parents[*count] = sync_state_hash_parent(table, column);
    ++*count;
}

void feed_note_subject(struct feed *feed, const struct entity *source,
                       const struct subject *subject)
{
    struct sync_state *sync_state = &feed->backends->health->sync_states[source->index];
    size_t count = 0;
    for (size_t i = 1; i < subject->count; i++) {
        const struct watched *parent = &subject->tables[i];
        if (parent->has_deletes)
            add_parent(sync_state, &count, parent->table, NULL);
        for (size_t column = 0; column < parent->column_names.count; column++)
            add_parent(sync_state, &count, parent->table, parent->column_names.items[column]);
    }
    sync_state->parent_count = count;
}
