/*
 * The binlog as the source of every entity's log. Each keeper reads the binlog into its own
 * journal, and nothing is written to MySQL. Only the feed thread calls these functions, and only
 * with feed = binlog: `feed->tail` must not be NULL. Times are in ms, by clock_steady.
 */
#pragma once

#include "binlog/decoder.h"
#include "cache/policy.h"
#include "db/stream.h"
#include "feed/feed.h"

#define TAIL_REPLACED "its checkpoint is from a binlog that has been replaced"

/* A binlog position with a time: whatever had committed by `at` lies at or before `number`. */
struct timed_position {
    int64_t number;
    int64_t at;
    uint64_t transactions; /* decoder->transactions at that position */
};

struct tail {
    struct decoder *decoder;
    struct stream *stream; /* NULL while there is none */
    struct pace opens;
    uint64_t server;
    unsigned faults; /* from binlog_find_faults */
    bool is_refused; /* the server gives no stream, even from the binlog's end */

    /* The journal has begun if `end.number` is not 0. */
    struct binlog_end end;         /* the server's latest reply about where the binlog ends */
    struct timed_position goal;    /* an end that the journal has yet to reach, or all zeros */
    struct timed_position awaited; /* a position that is waiting to become visible, or all zeros */
    struct timed_position visible;
    int64_t stuck_since;    /* when the first pass began that could not update the heads, or 0 */
    int64_t hidden_since;   /* since when records have been waiting to become visible, or 0 */
    int64_t lost;           /* the binlog cannot be read again from before this position */
    struct position wanted; /* a checkpoint needs the binlog read again from here, or all zeros */
    int64_t idle_heads_at;  /* when the heads of entities with no changes last moved */
    uint64_t passed;        /* decoder->records at the last pause */
};

/* tail_new opens no stream. tail_free closes an open one, and waits for its thread. */
struct tail *tail_new(const struct entities *entities);
void tail_free(struct tail *tail);

/*
 * Returns BYPASS_BINLOG if the server's settings or a refused stream keep every entity from being
 * followed, and BYPASS_NONE otherwise.
 */
enum bypass_reason tail_bypass_reason(const struct tail *tail);

/* Can changes happen that the binlog will never have, as when it is off or filtered? */
static inline bool tail_is_missing_changes(const struct tail *tail)
{
    return tail->lost == INT64_MAX;
}

/*
 * Checks the server's binlog settings, and warns of each new fault. If they are usable and no
 * journal has begun, begins one at the binlog's end. Call it before examining the tables. It blocks
 * on MySQL, and returns false only if MySQL fails; see tail_bypass_reason for faults.
 */
MUST_CHECK bool tail_watch(struct feed *feed);

/*
 * Finds the subject of a source that has just been described, and gives it to the decoder. It
 * blocks on MySQL, and returns false if MySQL fails. If the binlog cannot report all the table's
 * changes (see db/cascades.h), it returns true. Either problem leaves the source no subject.
 */
MUST_CHECK bool tail_examine(struct feed *feed, struct table_state *table_state);

/*
 * Opens the stream if necessary, decodes towards the binlog's end for one time slice, and moves the
 * heads as far as is visible. If the stream cannot continue or catch up, it abandons the journal,
 * which causes a flush. It blocks on MySQL. Returns true if another pass should follow at once.
 */
bool tail_run(struct feed *feed);

/*
 * Waits up to about `most` ms, decoding events as they arrive. Returns early when a transaction
 * touches an entity, or while records are waiting to become visible.
 */
void tail_pause(struct feed *feed, int64_t most);

/*
 * Fills `records` with one page of the entity's log after `records->from`, up to `head` at most.
 * Sets `records->gap` if the binlog cannot say what changed. It reads only memory, and the caller
 * frees `records->ids`.
 *
 * Returns false if the journal has not reached `head`, or if `from` lies before the journal. In the
 * second case the next tail_run reads the binlog again from there, so try again later.
 */
MUST_CHECK bool tail_read(struct tail *tail, const struct entity *entity, struct position head,
                          struct records *records);

/* Why a checkpoint is beyond its entity's head. */
enum beyond {
    BEYOND_UNKNOWN, /* the journal has not reached the checkpoint's file, or MySQL is down */
    /* Another keeper has read further in the same binlog, so the checkpoint is valid. */
    BEYOND_BY_OTHER_KEEPER,
    /* The checkpoint is from a binlog that has been reset or replaced, so a flush is needed. */
    BEYOND_BY_OTHER_HISTORY,
};

/* Judges a checkpoint at `position`. It may block, to ask MySQL where the binlog ends. */
enum beyond tail_judge_beyond(struct feed *feed, struct position position);
