#include "feed/binlog/tail.h"

#include "base/clock.h"
#include "base/log.h"
#include "feed/binlog/heads.h"
#include "feed/binlog/obstacle.h"

/*
 * In ms: the longest that a pass waits for an event, and the longest that it decodes. Decoding gets
 * more time than Redis does, so that a backlog builds up in the journal, where
 * a flush can skip it.
 */
#define PATIENCE 25
#define TIME_SLICE 200

/* A keeper that is behind for longer than max(CATCH_UP_TIME, max_lag) skips ahead and flushes. */
#define CATCH_UP_TIME (10 * SECOND)

/* So does one whose stream breaks this often at one place, as at an event too large for a proxy. */
#define MOST_BREAKS 5

/*
 * After a pass with changes, the feed sleeps min(REST_FOR_EACH * transactions, LONGEST_REST) ms.
 * The next pass then takes many changes together, which spares MySQL and Redis.
 */
#define REST_FOR_EACH 2
#define LONGEST_REST 16

void tail_open(struct feed *feed)
{
    struct tail *tail = feed->state = NEW(struct tail, 1);
    tail->decoder = decoder_new(feed->entities);
    tail->visible.at = SYNC_NEVER;
    /* What could make the binlog lose a table is itself in the binlog, or needs a restart. */
    for (size_t i = 0; i < feed->entities->source_count; i++)
        feed->coverage[i].verified_at = INT64_MAX;
}

static void close_stream(struct tail *tail)
{
    if (tail->stream)
        stream_close(tail->stream);
    tail->stream = NULL;
    tail->stuck_since = 0;
    tail->goal = tail->awaited = (struct timed_position){0};
}

void tail_close(struct feed *feed)
{
    struct tail *tail = feed->state;
    close_stream(tail);
    decoder_free(tail->decoder);
    free(tail);
}

static void note_bypass(struct feed *feed)
{
    const struct tail *tail = feed->state;
    feed->bypass = tail->faults & BINLOG_UNUSABLE || tail->is_refused ? BYPASS_BINLOG : BYPASS_NONE;
}

static void request_flush(struct feed *feed, const struct entity *source)
{
    for (const struct entity *each = source; each; each = each->next_list)
        sync_state_request_flush(&feed->backends->health->sync_states[each->index]);
}

/* A source that has no subject is not cached. Each watch examines it. */
static void note_subject(struct feed *feed, size_t source)
{
    const struct tail *tail = feed->state;
    bool is_known = decoder_has_subject(tail->decoder, source);
    feed->coverage[source].bypass = is_known ? BYPASS_NONE : BYPASS_BINLOG_TABLE;
    feed->examinations[source].needs_examining |= !is_known;
}

/*
 * Abandons the journal and the head. The next watch begins a new journal. A checkpoint from before
 * position `lost` then causes a flush.
 */
static void give_up(struct feed *feed, int64_t lost)
{
    struct tail *tail = feed->state;
    close_stream(tail);
    tail->lost = lost;
    tail->end.number = tail->hidden_since = 0;
    tail->wanted = (struct position){0};
    tail->visible = (struct timed_position){.at = SYNC_NEVER};
    feed->has_head = false;
}

static void skip_to_end(struct feed *feed, const char *why)
{
    const struct tail *tail = feed->state;
    log_info("skipping to the end of the binlog: %s", why);
    give_up(feed, tail->decoder->journal->end + 1);
    feed->needs_watch = true;
}

/*
 * Begins the journal at the binlog's end. The tables are examined after this, not before: DDL
 * between an examination and the journal's start would go unnoticed.
 */
static bool begin(struct feed *feed)
{
    struct tail *tail = feed->state;
    if (!server_read_end(feed->backends->db, &tail->end))
        return false;
    tail->lost = MIN(tail->lost, tail->end.number);
    decoder_restart(tail->decoder, tail->end.number);
    for (size_t i = 0; i < feed->entities->source_count; i++) {
        decoder_set_subject(tail->decoder, i, (struct subject){0});
        feed->examinations[i].needs_examining = true;
        if (feed->examinations[i].is_examined)
            note_subject(feed, i);
    }
    return true;
}

/*
 * While changes go unlogged, Redis must not keep entries that a later node would trust: that node
 * may find the fault fixed, and nothing amiss in the binlog.
 */
static void note_missing_changes(struct feed *feed, bool is_missing)
{
    struct tail *tail = feed->state;
    if (is_missing)
        give_up(feed, INT64_MAX);
    for (size_t i = 0; is_missing && !tail->is_missing_changes && i < feed->entities->source_count;
         i++)
        request_flush(feed, &feed->entities->items[i]);
    tail->is_missing_changes = is_missing;
}

bool tail_watch(struct feed *feed, UNUSED int64_t began)
{
    struct tail *tail = feed->state;
    unsigned faults = 0;
    if (!server_find_faults(feed->backends->db, tail->stream && tail->decoder->has_file, &faults))
        return backends_mysql_failed(feed->backends);
    for (enum binlog_fault fault = 0; fault < BINLOG_FAULT_COUNT; fault++)
        if (faults & ~tail->faults & 1U << fault)
            log_warning("%s; \"shopcache check\" has the fix", server_explain(fault));
    tail->faults = faults;
    note_bypass(feed);
    if (faults & 1U << BINLOG_NO_CLIENT_PRIVILEGE) /* a GRANT of it reaches only new connections */
        db_disconnect(feed->backends->db);
    if (tail->server != feed->primacy.server)
        give_up(feed, tail->server ? INT64_MAX : 0);
    tail->server = feed->primacy.server;
    note_missing_changes(feed,
                         faults & BINLOG_INCOMPLETE || feed->primacy.bypass == BYPASS_REPLICA);
    if (faults & BINLOG_UNUSABLE || feed->primacy.bypass) {
        close_stream(tail);
        return true;
    }
    return tail->end.number || begin(feed) || backends_mysql_failed(feed->backends);
}

bool tail_examine(struct feed *feed, const struct entity *source,
                  UNUSED struct fingerprint fingerprint)
{
    struct tail *tail = feed->state;
    struct decoder *decoder = tail->decoder;
    struct subject subject;
    struct obstacle obstacle;
    bool is_found = obstacle_find_subject(feed->backends->db, source, &subject, &obstacle);
    buf_free(&obstacle.table);
    if (is_found)
        feed_note_subject(feed, source, &subject);
    /* Behind an obstacle, rows may have changed with no event. */
    if (is_found && tail->has_obstacle[source->index])
        request_flush(feed, source);
    if (is_found || obstacle.kind)
        tail->has_obstacle[source->index] = obstacle.kind;
    /*
     * The source still has a subject, so this examination may be due to DDL that the decoder has
     * not met. The decoder may then have misread the rows that are not visible yet: add a flush.
     */
    if (decoder_has_subject(decoder, source->index) && decoder->journal->end > tail->visible.number)
        journal_add_flush(decoder->journal, source, CAUSE_SCHEMA);
    decoder_set_subject(decoder, source->index, subject);
    note_subject(feed, source->index);
    return is_found || obstacle.kind || backends_mysql_failed(feed->backends);
}

static bool open_stream(struct tail *tail, const struct mysql_config *config)
{
    struct journal *journal = tail->decoder->journal;
    if (tail->wanted.number) {
        close_stream(tail);
        decoder_restart(tail->decoder, tail->wanted.number);
        journal_add_file(journal, tail->wanted);
        tail->wanted = (struct position){0};
    } else if (tail->stream || !policy_may_probe(&tail->opens, clock_steady())) {
        return tail->stream;
    }
    struct binlog_end from = tail->end;
    from.number = journal->end;
    decoder_resume(tail->decoder, journal_position(journal, journal->end).nonce);
    tail->stream = stream_open(config, tail->server, &from);
    return true;
}

static bool keeps_breaking(struct tail *tail)
{
    int64_t end = tail->decoder->journal->end;
    if (!tail->decoder->has_file || end >= tail->end.number)
        return false;
    tail->breaks = end == tail->broke_at ? tail->breaks + 1 : 1;
    tail->broke_at = end;
    return tail->breaks >= MOST_BREAKS;
}

static void close_if_ended(struct feed *feed)
{
    struct tail *tail = feed->state;
    const char *why = NULL;
    enum stream_state state = stream_state(tail->stream, &why);
    if (!state)
        return;
    if ((state == STREAM_REFUSED && tail->visible.number) || keeps_breaking(tail)) {
        skip_to_end(feed, why);
        return;
    }
    /* A stream that had been working is reopened without a message. */
    if (!tail->decoder->has_file)
        log_seldom("MySQL: cannot read the binlog: %s", why);
    tail->is_refused = state != STREAM_BROKEN;
    note_bypass(feed);
    close_stream(tail);
    if (state == STREAM_REFUSED)
        give_up(feed, tail->lost);
}

static bool has_reached(const struct tail *tail, int64_t number)
{
    return tail->decoder->has_file && tail->decoder->journal->end >= number;
}

/*
 * Decodes until the journal has reached `goal`, or time runs out. With a goal of 0, it takes only
 * the events that have already arrived. It stops after DDL, so that the tables are examined before
 * their next rows are decoded.
 */
static void decode(struct feed *feed, int64_t goal)
{
    struct tail *tail = feed->state;
    struct decoder *decoder = tail->decoder;
    int64_t deadline = clock_steady() + (goal ? TIME_SLICE : LONGEST_REST);
    while (!decoder->toucher.has_dropped_subject && !(goal && has_reached(tail, goal)) &&
           clock_steady() < deadline) {
        if (!stream_wait(tail->stream, goal ? PATIENCE : 0))
            return;
        if (!decoder_take(decoder, stream_take(tail->stream))) {
            skip_to_end(feed, "it has been replaced, or is damaged");
            return;
        }
    }
}

/*
 * Asks where the binlog ends. An end that has gone backwards means a reset, except that MariaDB's
 * can go back a little, though never behind the visible position; see heads.c.
 */
static bool ask_end(struct feed *feed)
{
    struct tail *tail = feed->state;
    struct db *db = feed->backends->db;
    const struct journal *journal = tail->decoder->journal;
    struct binlog_end end;
    if (!server_read_end(db, &end))
        return backends_mysql_failed(feed->backends);
    if (end.number < MAX(tail->visible.number, db_is_mariadb(db) ? 0 : journal->end)) {
        skip_to_end(feed, "it has been reset");
        return false;
    }
    tail->end = end;
    tail->end.number = MAX(end.number, journal->began);
    return true;
}

/*
 * Is it time to stop catching up? Reading old files again holds up every entity, so it gets only
 * max(max_lag / 2, 1 s).
 */
static bool is_too_slow(const struct feed *feed, int64_t now)
{
    const struct tail *tail = feed->state;
    int64_t max_lag = feed->backends->health->max_lag;
    return now - tail->stuck_since > (tail->decoder->journal->end < tail->visible.number
                                          ? MAX(max_lag / 2, SECOND)
                                          : MAX(max_lag, CATCH_UP_TIME));
}

static void note_dropped_subjects(struct feed *feed)
{
    struct decoder *decoder = ((struct tail *)feed->state)->decoder;
    feed->needs_watch |= decoder->toucher.has_dropped_subject;
    for (size_t i = 0; decoder->toucher.has_dropped_subject && i < feed->entities->source_count;
         i++)
        note_subject(feed, i);
    decoder->toucher.has_dropped_subject = false;
}

/*
 * A watch reads a replica's status every second, which is too seldom for a short max_lag. Only a
 * watch acts on a new status.
 */
static void watch_replica(struct feed *feed, int64_t now)
{
    struct db *db = feed->backends->db;
    int64_t period = primacy_period(db_config(db));
    if (!feed->primacy.replica || period == SECOND || now - feed->primacy.read_at < period)
        return;
    struct primacy primacy = feed->primacy;
    if (primacy_read(db, FEED_BINLOG, &primacy) && primacy.server == feed->primacy.server &&
        primacy.replica == feed->primacy.replica)
        feed->primacy = primacy;
    else
        feed->needs_watch = true;
}

bool tail_poll(struct feed *feed)
{
    struct tail *tail = feed->state;
    struct decoder *decoder = tail->decoder;
    struct db *db = feed->backends->db;
    int64_t now = clock_steady();
    int64_t before = decoder->at;
    uint64_t missing = decoder->missing;
    watch_replica(feed, now);
    if (!tail->end.number || tail->faults & BINLOG_UNUSABLE || feed->primacy.bypass ||
        !open_stream(tail, db_config(db)) || !ask_end(feed))
        return false;
    if (!tail->goal.number || tail->goal.number >= tail->end.number)
        tail->goal = (struct timed_position){tail->end.number, .at = now};
    struct timed_position goal = tail->goal;
    decode(feed, goal.number);
    note_dropped_subjects(feed);
    if (tail->stream)
        close_if_ended(feed);
    if (!tail->stream)
        return feed->needs_watch;
    tail->is_refused &= !decoder->has_file;
    note_bypass(feed);

    tail->stuck_since = tail->stuck_since ? tail->stuck_since : now;
    if (has_reached(tail, goal.number)) {
        tail->goal = (struct timed_position){0};
        if (heads_move(feed, goal, now))
            tail->stuck_since = 0;
    }
    if (!tail->stuck_since || !is_too_slow(feed, now))
        return !has_reached(tail, tail->end.number);
    /*
     * With no progress at all, the stream may be on a file that a reset has deleted. Reopening the
     * stream reveals that.
     */
    if (decoder->at == before && decoder->missing == missing)
        close_stream(tail);
    else
        skip_to_end(feed, "reading it takes longer than a flush would");
    return true;
}

void tail_pause(struct feed *feed, int64_t most)
{
    struct tail *tail = feed->state;
    struct decoder *decoder = tail->decoder;
    int64_t now = clock_steady();
    if (tail->hidden_since)
        most = MIN(most, 1 + (now - tail->hidden_since) / 4);
    int64_t deadline = now + most;
    int64_t rest = MIN(REST_FOR_EACH * (int64_t)(decoder->records - tail->passed), LONGEST_REST);
    if (rest)
        clock_sleep(MIN(rest, most));
    tail->passed = decoder->records;
    while (tail->stream && (now = clock_steady()) < deadline &&
           stream_wait(tail->stream, deadline - now)) {
        decode(feed, 0);
        note_dropped_subjects(feed);
        if (decoder->records != tail->passed)
            return;
        if (decoder->state == BETWEEN_TRANSACTIONS)
            clock_sleep(1); /* so that other tables' events are taken many at a time */
    }
    clock_sleep(MAX(deadline - clock_steady(), 0));
}

static enum page_result flush_everything(struct feed *feed, struct page *page, enum cause cause)
{
    page->to = feed->head;
    page->invalidations.cause = cause;
    return PAGE_READ;
}

/* Asks for the next pass to follow at once, if that can help. */
static enum page_result wait_for_binlog(struct feed *feed)
{
    const struct tail *tail = feed->state;
    feed->has_more |= tail->stream && !backends_mysql_is_down(feed->backends);
    return PAGE_LATER;
}

/* Each keeper reads the binlog at its own pace, so a checkpoint may be beyond this one's head. */
static enum page_result read_beyond(struct feed *feed, struct page *page)
{
    struct tail *tail = feed->state;
    struct position from = page->from;
    struct binlog_end end = tail->end;
    if (from.number > end.number &&
        (backends_mysql_is_down(feed->backends) ||
         !(server_read_end(feed->backends->db, &end) || backends_mysql_failed(feed->backends))))
        return PAGE_LATER;
    tail->end.number = MAX(tail->end.number, end.number);
    int64_t nonce = journal_position(tail->decoder->journal, from.number).nonce;
    /* MariaDB's reported end may have gone back behind an event that the journal has. */
    if (from.number > MAX(end.number, tail->decoder->journal->end) ||
        (nonce && nonce != from.nonce))
        return flush_everything(feed, page, CAUSE_REPLACED);
    return nonce ? PAGE_AHEAD : wait_for_binlog(feed);
}

enum page_result tail_read(struct feed *feed, struct page *page)
{
    struct tail *tail = feed->state;
    const struct journal *journal = tail->decoder->journal;
    struct position from = page->from;
    if (!feed->has_head)
        return PAGE_LATER;
    if (from.number >= feed->head.number)
        return read_beyond(feed, page);
    if (from.number < journal->began) {
        /* A position with no nonce is from no binlog. */
        if (from.number < tail->lost || !from.nonce)
            return flush_everything(feed, page, CAUSE_GAP);
        if (!tail->wanted.number || from.number < tail->wanted.number)
            tail->wanted = from;
        return wait_for_binlog(feed);
    }
    if (journal->end < feed->head.number)
        return wait_for_binlog(feed);
    if (!position_equals(journal_position(journal, from.number), from))
        return flush_everything(feed, page, CAUSE_REPLACED);
    decoder_read(tail->decoder, feed->head, page);
    return PAGE_READ;
}
