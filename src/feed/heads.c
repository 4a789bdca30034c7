#include "feed/heads.h"

#include "base/clock.h"

/*
 * The head of an entity that has no changes still moves this often while the binlog grows. That
 * keeps its checkpoints out of files that will be purged, and a restart from reading them again.
 */
#define IDLE_HEAD_PERIOD(entities) MAX(SECOND, 5 * (int64_t)(entities))

static bool confirm_on_mariadb(struct tail *tail, struct db *db, struct sight seen)
{
    bool is_committing = false;
    if (!binlog_is_committing_xa(db, &tail->decoder->xa, &is_committing))
        return false;
    if (is_committing)
        return true;
    buf_clear(&tail->decoder->xa.committed);
    seen.number = MIN(seen.number, tail->end.number);
    tail->visible = seen;
    return true;
}

/* A position is visible once more transactions have come after it than are still committing. */
static bool confirm_on_oracle(struct tail *tail, struct db *db, struct sight seen)
{
    uint64_t committing = 0;
    if (seen.number > tail->visible.number && !binlog_count_committing(db, &committing))
        return false;
    if (!committing) {
        tail->visible = seen;
        tail->awaited = (struct sight){0};
    } else if (!tail->awaited.number) {
        tail->awaited = seen;
    } else if (seen.transactions - tail->awaited.transactions >= committing) {
        tail->visible = tail->awaited;
        tail->awaited = seen;
    }
    return true;
}

/* An entity with no record beyond the visible position need not wait for that to move. */
bool heads_move(struct feed *feed, struct sight seen, int64_t now)
{
    struct tail *tail = feed->tail;
    struct db *db = feed->backends->db;
    if (!(db_is_mariadb(db) ? confirm_on_mariadb : confirm_on_oracle)(tail, db, seen))
        return backends_mysql_failed(feed->backends);
    const struct journal *journal = tail->decoder->journal;
    struct position visible = journal_position(journal, tail->visible.number);
    bool moves_idle = now - tail->idle_heads_at >= IDLE_HEAD_PERIOD(feed->entities->count);
    bool is_any_hidden = !visible.number;
    tail->idle_heads_at = moves_idle ? now : tail->idle_heads_at;
    for (size_t i = 0; visible.number && i < feed->entities->source_count; i++) {
        struct track *track = &feed->tracks[i];
        int64_t last = journal->logs[i].last;
        if (!track->head.exists || last > track->head.position.number || moves_idle)
            track->head = (struct head){true, .position = visible};
        track->complete_at = last > visible.number ? tail->visible.at : seen.at;
        is_any_hidden |= last > visible.number;
    }
    tail->hidden_since = !is_any_hidden ? 0 : tail->hidden_since ? tail->hidden_since : now;
    return true;
}
