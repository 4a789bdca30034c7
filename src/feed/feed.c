#include "feed/feed.h"

#include "feed/tail.h"

struct feed *feed_new(struct backends *backends, struct entities *entities)
{
    struct feed *feed = must_have(calloc(1, sizeof *feed + entities->count * sizeof *feed->tracks));
    feed->backends = backends;
    feed->entities = entities;
    feed->tail = config_has_binlog(db_config(backends->db)) ? tail_new(entities) : NULL;
    for (size_t i = 0; i < entities->count; i++) {
        struct track *track = &feed->tracks[i];
        track->page.entity = track->entity = &entities->items[i];
        track->log = &feed->tracks[track->entity->source->index];
        track->standing = &backends->health->standings[i];
        track->complete_at = STANDING_NEVER;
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

bool feed_leave_gap(struct feed *feed, struct track *track, int64_t at_least)
{
    struct db *db = feed->backends->db;
    return (changes_leave_gap(db, track->entity, at_least) &&
            changes_read_head(db, track->entity, &track->log->head)) ||
           backends_mysql_failed(feed->backends);
}
