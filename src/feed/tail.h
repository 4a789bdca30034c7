/*
 * The binlog as the source of every entity's log. Each keeper reads it for itself into a journal,
 * and nothing is written to MySQL.
 */
#pragma once

#include "binlog/decoder.h"
#include "cache/policy.h"
#include "db/stream.h"
#include "feed/feed.h"

#define TAIL_REPLACED "its checkpoint is from a binlog that has been replaced"

/* A position in the binlog, and a time by which whatever had committed lies at or before it. */
struct sight {
    int64_t number;
    int64_t at;
    uint64_t transactions; /* the decoder's count there */
};

struct tail {
    struct decoder *decoder;
    struct stream *stream; /* NULL while there is none */
    struct pace opens;
    uint64_t server;
    unsigned faults; /* from binlog_find_faults */
    bool is_refused; /* the server gives no stream, even from the binlog's end */

    /* The journal has begun if `end.number` is not 0. */
    struct binlog_end end; /* as last asked */
    struct sight goal;     /* an end that the journal has yet to reach, or all zeros */
    struct sight awaited;  /* to become visible, or all zeros */
    struct sight visible;
    int64_t stuck_since;    /* the heads have not moved on since this pass, or 0 */
    int64_t hidden_since;   /* records have waited to become visible since then, or 0 */
    int64_t lost;           /* the binlog cannot be read again from before this */
    struct position wanted; /* a checkpoint needs it read again from here, or all zeros */
    int64_t idle_heads_at;  /* when they were last moved */
    uint64_t passed;        /* the decoder's count of records at the last pause */
};

struct tail *tail_new(const struct entities *entities);
void tail_free(struct tail *tail);

/* Why no entity can be followed, or BYPASS_NONE. */
enum bypass_reason tail_bypass_reason(const struct tail *tail);

/* Are changes being made that the binlog will never have? */
static inline bool tail_is_missing_changes(const struct tail *tail)
{
    return tail->lost == INT64_MAX;
}

/* Checks the server's settings, and has the journal begin. Call it before examining the tables. */
MUST_CHECK bool tail_watch(struct feed *feed);

/* Gives the decoder the subject of a source that has just been described. */
MUST_CHECK bool tail_examine(struct feed *feed, struct table_state *table_state);

/* Reads on, and moves the heads. Returns true if more is waiting. */
bool tail_run(struct feed *feed);

/* Pauses for `most`, or until a change needs the next pass. */
void tail_pause(struct feed *feed, int64_t most);

/* As changes_read. False if the binlog has yet to be read that far, or again. */
MUST_CHECK bool tail_read(struct tail *tail, const struct entity *entity, struct position head,
                          struct records *records);

/* What a checkpoint that is beyond its entity's head has come from. */
enum beyond {
    BEYOND_UNKNOWN, /* as yet */
    BEYOND_BY_OTHER_KEEPER,
    BEYOND_BY_OTHER_HISTORY,
};
enum beyond tail_judge_beyond(struct feed *feed, struct position position);
