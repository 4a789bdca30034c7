#include "feed/tail.h"

#include "base/clock.h"
#include "base/log.h"
#include "db/cascades.h"
#include "feed/heads.h"

/*
 * In ms: the longest that a pass waits for an event, and the longest that it decodes. Decoding gets
 * more time than Redis does (ADVANCE_TIME_SLICE), so that a backlog builds up in the journal, where
 * a flush can skip it.
 */
#define PATIENCE 25
#define TIME_SLICE 200

/* A keeper that is behind for longer than max(CATCH_UP_TIME, max_lag) skips ahead and flushes. */
#define CATCH_UP_TIME (10 * SECOND)

/*
 * After a pass with changes, the feed sleeps min(REST_FOR_EACH * transactions, LONGEST_REST) ms.
 * The next pass then takes many changes together, which spares MySQL and Redis.
 */
#define REST_FOR_EACH 2
#define LONGEST_REST 16

/* A pass also costs a little for each entity, so that sleep is at least entities / 16 ms. */
#define LEAST_REST(entities) ((int64_t)(entities) / 16)

struct tail *tail_new(const struct entities *entities)
{
    struct tail *tail = NEW(struct tail, 1);
    tail->decoder = decoder_new(entities);
    return tail;
}

static void close_stream(struct tail *tail)
{
    if (tail->stream)
        stream_close(tail->stream);
    tail->stream = NULL;
    tail->stuck_since = 0;
    tail->goal = tail->awaited = (struct timed_position){0};
}

void tail_free(struct tail *tail)
{
    close_stream(tail);
    decoder_free(tail->decoder);
    free(tail);
}

enum bypass_reason tail_bypass_reason(const struct tail *tail)
{
    return tail->faults & BINLOG_UNUSABLE || tail->is_refused ? BYPASS_BINLOG : BYPASS_NONE;
}

/*
 * Abandons the journal and the heads. The next watch begins a new journal. A checkpoint from before
 * position `lost` then causes a flush.
 */
static void give_up(struct feed *feed, int64_t lost)
{
    struct tail *tail = feed->tail;
    close_stream(tail);
    tail->lost = lost;
    tail->end.number = tail->hidden_since = 0;
    tail->wanted = (struct position){0};
    tail->visible = (struct timed_position){.at = SYNC_NEVER};
    for (size_t i = 0; i < feed->entities->count; i++) {
        feed->table_states[i].head = (struct head){0};
        feed->table_states[i].has_followed = false;
    }
}

static void skip_to_end(struct feed *feed, const char *why)
{
    log_info("skipping to the end of the binlog: %s", why);
    give_up(feed, feed->tail->decoder->journal->end + 1);
    feed->needs_watch = true;
}

/*
 * Begins the journal at the binlog's end. The tables are examined after this, not before: DDL
 * between an examination and the journal's start would go unnoticed.
 */
static bool begin(struct feed *feed)
{
    struct tail *tail = feed->tail;
    if (!binlog_read_end(feed->backends->db, &tail->end))
        return false;
    tail->lost = MIN(tail->lost, tail->end.number);
    decoder_restart(tail->decoder, tail->end.number);
    for (size_t i = 0; i < feed->entities->source_count; i++) {
        decoder_set_subject(tail->decoder, i, (struct subject){0});
        feed->table_states[i].needs_examining = true;
    }
    return true;
}

bool tail_watch(struct feed *feed)
{
    struct tail *tail = feed->tail;
    unsigned faults = 0;
    if (!binlog_find_faults(feed->backends->db, tail->stream && tail->decoder->has_file, &faults))
        return backends_mysql_failed(feed->backends);
    for (enum binlog_fault fault = 0; fault < BINLOG_FAULT_COUNT; fault++)
        if (faults & ~tail->faults & 1U << fault)
            log_warning("%s; \"shopcache check\" has the fix", binlog_explain(fault));
    tail->faults = faults;
    if (faults & 1U << BINLOG_NO_CLIENT_PRIVILEGE) /* a GRANT of it reaches only new connections */
        db_disconnect(feed->backends->db);
    if (tail->server != feed->primacy.server)
        give_up(feed, 0);
    tail->server = feed->primacy.server;
    if (faults & BINLOG_INCOMPLETE || feed->primacy.bypass == BYPASS_REPLICA)
        give_up(feed, INT64_MAX);
    if (faults & BINLOG_UNUSABLE || feed->primacy.bypass) {
        close_stream(tail);
        return true;
    }
    return tail->end.number || begin(feed) || backends_mysql_failed(feed->backends);
}

bool tail_examine(struct feed *feed, struct table_state *table_state)
{
    struct decoder *decoder = feed->tail->decoder;
    size_t source = table_state->entity->index;
    struct subject subject;
    struct obstacle obstacle;
    bool done = cascades_find(feed->backends->db, table_state->entity, &subject, &obstacle) ||
                obstacle.kind;
    buf_free(&obstacle.name);
    /*
     * The source still has a subject, so this examination may be due to DDL that the decoder has
     * not met. The decoder may then have misread the rows that are not visible yet: add a gap.
     */
    if (decoder_has_subject(decoder, source) && decoder->journal->end > feed->tail->visible.number)
        journal_add_gap(decoder->journal, table_state->entity, CAUSE_SCHEMA);
    decoder_set_subject(decoder, source, subject);
    return done;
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

static void close_if_ended(struct feed *feed)
{
    struct tail *tail = feed->tail;
    const char *why = NULL;
    enum stream_state state = stream_state(tail->stream, &why);
    if (!state)
        return;
    if (state == STREAM_REFUSED && tail->visible.number) {
        skip_to_end(feed, why);
        return;
    }
    /* A stream that had been working is reopened without a message. */
    if (!tail->decoder->has_file)
        log_seldom("MySQL: cannot read the binlog: %s", why);
    tail->is_refused = state != STREAM_BROKEN;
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
    struct tail *tail = feed->tail;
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
    struct tail *tail = feed->tail;
    struct db *db = feed->backends->db;
    const struct journal *journal = tail->decoder->journal;
    struct binlog_end end;
    if (!binlog_read_end(db, &end))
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
    const struct tail *tail = feed->tail;
    int64_t max_lag = feed->backends->health->max_lag;
    return now - tail->stuck_since > (tail->decoder->journal->end < tail->visible.number
                                          ? MAX(max_lag / 2, SECOND)
                                          : MAX(max_lag, CATCH_UP_TIME));
}

static void note_dropped_subjects(struct feed *feed)
{
    struct decoder *decoder = feed->tail->decoder;
    feed->needs_watch |= decoder->toucher.has_dropped_subject;
    for (size_t i = 0; decoder->toucher.has_dropped_subject && i < feed->entities->source_count;
         i++)
        feed->table_states[i].needs_examining |= !decoder_has_subject(decoder, i);
    decoder->toucher.has_dropped_subject = false;
}

bool tail_run(struct feed *feed)
{
    struct tail *tail = feed->tail;
    struct decoder *decoder = tail->decoder;
    struct db *db = feed->backends->db;
    int64_t now = clock_steady();
    int64_t before = decoder->at;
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
    if (decoder->at == before)
        close_stream(tail);
    else
        skip_to_end(feed, "reading it takes longer than a flush would");
    return true;
}

void tail_pause(struct feed *feed, int64_t most)
{
    struct tail *tail = feed->tail;
    struct decoder *decoder = tail->decoder;
    int64_t now = clock_steady();
    if (tail->hidden_since)
        most = MIN(most, 1 + (now - tail->hidden_since) / 4);
    int64_t deadline = now + most;
    int64_t rest = MIN(REST_FOR_EACH * (int64_t)(decoder->records - tail->passed), LONGEST_REST);
    if (rest)
        clock_sleep(MIN(MAX(rest, LEAST_REST(feed->entities->count)), most));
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

bool tail_read(struct tail *tail, const struct entity *entity, struct position head,
               struct records *records)
{
    const struct journal *journal = tail->decoder->journal;
    struct position from = records->from;
    if (from.number < journal->began && from.number >= tail->lost) {
        if (!tail->wanted.number || from.number < tail->wanted.number)
            tail->wanted = from;
        return false;
    }
    if (from.number < journal->began) {
        records->gap = "the binlog cannot be read from its checkpoint on";
    } else if (journal->end < head.number) {
        return false;
    } else if (!position_equals(journal_position(journal, from.number), from)) {
        records->gap = TAIL_REPLACED;
    } else {
        journal_read(journal, entity, head, records);
    }
    return true;
}

enum beyond tail_judge_beyond(struct feed *feed, struct position position)
{
    struct tail *tail = feed->tail;
    struct binlog_end end = tail->end;
    if (position.number > end.number &&
        (backends_mysql_is_down(feed->backends) ||
         !(binlog_read_end(feed->backends->db, &end) || backends_mysql_failed(feed->backends))))
        return BEYOND_UNKNOWN;
    tail->end.number = MAX(tail->end.number, end.number);
    int64_t nonce = journal_position(tail->decoder->journal, position.number).nonce;
    /* MariaDB's reported end may have gone back behind an event that the journal has. */
    return position.number > MAX(end.number, tail->decoder->journal->end) ||
                   (nonce && nonce != position.nonce)
               ? BEYOND_BY_OTHER_HISTORY
           : nonce ? BEYOND_BY_OTHER_KEEPER
                   : BEYOND_UNKNOWN;
}
