#include "feed/heads.h"

#include "base/clock.h"

/*
 * The head of an entity that has no changes still moves this often while the binlog grows. That
 * keeps its checkpoints out of files that will be purged, and a restart from reading them again.
 */
#define IDLE_HEAD_PERIOD(entities) MAX(SECOND, 5 * (int64_t)(entities))

/*
 * A commit moves MariaDB's snapshot position to its own end as it becomes visible. But a rotation
 * or a binlog checkpoint also moves it, past commits that have yet to. Those then wait for a
 * replica, or for no more than a mutex, so such a position counts after this long with no wait of
 * the first kind.
 */
#define SETTLING_TIME 250

static bool confirm_on_mariadb(struct tail *tail, struct db *db, struct sight goal, int64_t now)
{
    struct decoder *decoder = tail->decoder;
    bool is_held = false;
    bool is_sure = goal.number == tail->visible.number ||
                   decoder_ending(decoder, goal.number) == ENDING_TRANSACTION;
    if (!binlog_is_committing_xa(db, &decoder->xa, &is_held))
        return false;
    if (!is_held)
        buf_clear(&decoder->xa.committed);
    if (!is_held && !is_sure && !binlog_is_holding_commits(db, &is_held))
        return false;
    if (is_held || tail->awaited.number != goal.number)
        tail->awaited = (struct sight){goal.number, .at = now};
    /* A start does not wait: it would have to fall within microseconds of a rotation. */
    if (!is_held && (is_sure || !tail->visible.number || now - tail->awaited.at >= SETTLING_TIME))
        tail->visible = goal;
    return true;
}

/* A position is visible once more transactions have come after it than are still committing. */
static bool confirm_on_mysql(struct tail *tail, struct db *db, struct sight goal)
{
    struct sight seen = {tail->decoder->journal->end, goal.at, tail->decoder->transactions};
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
bool heads_move(struct feed *feed, struct sight goal, int64_t now)
{
    struct tail *tail = feed->tail;
    struct db *db = feed->backends->db;
    /* In a rotation, MariaDB can give the new file's name with an offset of the old one. */
    if (db_is_mariadb(db) && goal.number != tail->visible.number &&
        !decoder_ending(tail->decoder, goal.number))
        return false;
    if (db_is_mariadb(db) ? !confirm_on_mariadb(tail, db, goal, now)
                          : !confirm_on_mysql(tail, db, goal))
        return backends_mysql_failed(feed->backends);
    const struct journal *journal = tail->decoder->journal;
    struct position visible = journal_position(journal, tail->visible.number);
    bool moves_idle = now - tail->idle_heads_at >= IDLE_HEAD_PERIOD(feed->entities->count);
    bool is_any_hidden = !visible.number;
    tail->idle_heads_at = moves_idle ? now : tail->idle_heads_at;
    for (size_t i = 0; visible.number && i < feed->entities->source_count; i++) {
        struct table_state *table_state = &feed->table_states[i];
        int64_t last = journal->logs[i].last;
        if (!table_state->head.exists || last > table_state->head.position.number || moves_idle)
            table_state->head = (struct head){true, .position = visible};
        table_state->complete_at = last > visible.number ? tail->visible.at : goal.at;
        is_any_hidden |= last > visible.number;
    }
    tail->hidden_since = !is_any_hidden ? 0 : tail->hidden_since ? tail->hidden_since : now;
    return true;
}
