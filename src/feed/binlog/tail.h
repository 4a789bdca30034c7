/*
 * The binlog as the log. Each keeper reads the binlog into its own journal. These functions are the
 * operations of feed/feed.h, and `feed->state` is a struct tail. Times are in ms, by clock_steady.
 */
#pragma once

#include "cache/policy.h"
#include "feed/binlog/decoder.h"
#include "feed/binlog/stream.h"
#include "feed/feed.h"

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
    unsigned faults;         /* from server_find_faults */
    bool is_refused;         /* the server gives no stream, even from the binlog's end */
    int64_t broke_at;        /* the journal's end when a stream last broke with events unread */
    size_t breaks;           /* how many streams have broken there */
    bool is_missing_changes; /* some never reach the binlog, as when it is off or filtered */
    bool has_obstacle[CONFIG_MAX_ENTITIES]; /* by the source's index; see obstacle.h */

    /* The journal has begun if `end.number` is not 0. */
    struct binlog_end end;         /* the server's latest reply about where the binlog ends */
    struct timed_position goal;    /* an end that the journal has yet to reach, or all zeros */
    struct timed_position awaited; /* a position that is waiting to become visible, or all zeros */
    struct timed_position visible;
    int64_t stuck_since;    /* when the first pass began that could not update the head, or 0 */
    int64_t hidden_since;   /* since when records have been waiting to become visible, or 0 */
    int64_t lost;           /* the binlog cannot be read again from before this position */
    struct position wanted; /* a checkpoint needs the binlog read again from here, or all zeros */
    int64_t head_moved_at;
    uint64_t passed; /* decoder->records at the last pause */
};

/* tail_open opens no stream. tail_close closes an open one, and waits for its thread. */
void tail_open(struct feed *feed);
void tail_close(struct feed *feed);

/*
 * Checks the server's binlog settings, and warns of each new fault. If they are usable and no
 * journal has begun, begins one at the binlog's end. A fault is no failure: it sets `feed->bypass`.
 */
MUST_CHECK bool tail_watch(struct feed *feed, int64_t began);

/*
 * Finds the source's subject, and gives it to the decoder. An obstacle is no failure, but like a
 * failure it leaves the source with no subject, and sets the source's bypass reason.
 */
MUST_CHECK bool tail_examine(struct feed *feed, const struct entity *source,
                             struct fingerprint fingerprint);

/*
 * Opens the stream if necessary, decodes towards the binlog's end for one time slice, and moves the
 * head as far as is visible. If the stream cannot continue or catch up, it abandons the journal,
 * which causes a flush.
 */
bool tail_poll(struct feed *feed);

/*
 * Reads a page from the journal. If the page starts before the journal, the result is PAGE_LATER,
 * and the next tail_poll reads the binlog again from there. It blocks only for a page that starts
 * beyond the binlog's last known end, to ask MySQL for the end again.
 */
enum page_result tail_read(struct feed *feed, struct page *page);

/*
 * Decodes events as they arrive. Returns early when a transaction invalidates something, or while
 * changes are waiting to become visible.
 */
void tail_pause(struct feed *feed, int64_t most);
