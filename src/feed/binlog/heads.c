#include "feed/binlog/heads.h"

#include "base/clock.h"

/*
 * While the binlog grows by changes that invalidate nothing, the head still moves this often.
 * Otherwise the checkpoints would stay in files that get purged, and a restart would read those
 * files again.
 */
#define IDLE_HEAD_PERIOD SECOND

/*
 * On MariaDB, a commit moves Binlog_snapshot_position to its own end as it becomes visible, so a
 * position at the end of a transaction is safe. But a rotation or a binlog checkpoint also moves
 * the position, and can move it past commits that are not visible yet:
 *
 *   1. Transaction T is written to the binlog, and waits for a semi-synchronous replica.
 *   2. The binlog rotates. The snapshot position is now beyond T.
 *   3. The replica acknowledges, and T becomes visible.
 *
 * Such a commit waits either for a replica, which the server reports, or only for a mutex. So a
 * position that is not the end of a transaction counts as visible once it has stood for this many
 * ms with no commit waiting for a replica.
 */
#define SETTLING_TIME 250

static bool confirm_on_mariadb(struct tail *tail, struct db *db, struct timed_position goal,
                               int64_t now)
{
    struct decoder *decoder = tail->decoder;
    bool is_held = false;
    bool is_settled = goal.number == tail->visible.number ||
                      decoder_ending(decoder, goal.number) == ENDING_TRANSACTION;
    if (!server_is_committing_xa(db, &decoder->xa, &is_held))
        return false;
    if (!is_held)
        buf_clear(&decoder->xa.committed);
    if (!is_held && !is_settled && !server_is_holding_commits(db, &is_held))
        return false;
    if (is_held || tail->awaited.number != goal.number)
        tail->awaited = (struct timed_position){goal.number, .at = now};
    /* The first position skips the wait: a start would have to hit a rotation to microseconds. */
    if (!is_held &&
        (is_settled || !tail->visible.number || now - tail->awaited.at >= SETTLING_TIME))
        tail->visible = goal;
    return true;
}

/*
 * MySQL commits in binlog order, so if n transactions are still committing, they are the last n. A
 * position is therefore visible once at least n transactions follow it. One position at a time
 * waits for that, in `awaited`.
 */
static bool confirm_on_mysql(struct tail *tail, struct db *db, struct timed_position goal)
{
    struct timed_position seen = {tail->decoder->journal->end, goal.at,
                                  tail->decoder->transactions};
    uint64_t committing = 0;
    if (seen.number > tail->visible.number && !server_count_committing(db, &committing))
        return false;
    if (!committing) {
        tail->visible = seen;
        tail->awaited = (struct timed_position){0};
    } else if (!tail->awaited.number) {
        tail->awaited = seen;
    } else if (seen.transactions - tail->awaited.transactions >= committing) {
        tail->visible = tail->awaited;
        tail->awaited = seen;
    }
    return true;
}

/*
 * An entity with no record beyond the visible position is complete as of `goal.at`, even while
 * other entities' changes are still waiting to become visible. That is not so for one without a
 * subject: its changes leave no record until it is examined, which adds a flush.
 */
bool heads_move(struct feed *feed, struct timed_position goal, int64_t now)
{
    struct tail *tail = feed->state;
    struct db *db = feed->backends->db;
    /* During a rotation, MariaDB can report the new file's name with the old file's offset. */
    if (db_is_mariadb(db) && goal.number != tail->visible.number &&
        !decoder_ending(tail->decoder, goal.number))
        return false;
    if (db_is_mariadb(db) ? !confirm_on_mariadb(tail, db, goal, now)
                          : !confirm_on_mysql(tail, db, goal))
        return backends_mysql_failed(feed->backends);
    const struct journal *journal = tail->decoder->journal;
    struct position visible = journal_position(journal, tail->visible.number);
    if (visible.number && (!feed->has_head || journal->last > feed->head.number ||
                           now - tail->head_moved_at >= IDLE_HEAD_PERIOD)) {
        feed->has_head = true;
        feed->head = visible;
        tail->head_moved_at = now;
    }
    for (size_t i = 0; visible.number && i < feed->entities->source_count; i++) {
        bool is_hidden = MAX(journal->logs[i].last, journal->flush.until) > visible.number;
        struct coverage *coverage = &feed->coverage[i];
        if (decoder_has_subject(tail->decoder, i))
            coverage->complete_at =
                MAX(coverage->complete_at, is_hidden ? tail->visible.at : goal.at);
    }
    bool is_any_hidden = !visible.number || journal->last > visible.number;
    tail->hidden_since = !is_any_hidden ? 0 : tail->hidden_since ? tail->hidden_since : now;
    return true;
}
