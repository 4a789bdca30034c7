/*
 * A feed turns MySQL's writes into one log of changes, which the follower applies to Redis and to
 * this node. One thread of the keeper runs both. That thread blocks on MySQL and Redis, but never
 * waits for a lock on an entity's own table. Times are in ms, by clock_steady.
 *
 *   triggers/   the feed that reads a change table, which triggers fill
 *   binlog/     the feed that reads the binlog, as a replica does
 *   none.c      the feed that sees nothing
 *   choice.c    chooses between them
 *   watch.c     notices that the server or a table has changed
 *   follow.c    brings each Redis primary, and then this node, to the head of the log
 *   advance.c   decides how one primary's checkpoint and leases change
 *   store.c     reads and writes those in Redis
 */
#pragma once

#include "cache/backends.h"
#include "db/fingerprints.h"
#include "db/primacy.h"
#include "entity/position.h"
#include "feed/subject.h"
#include "query/invalidations.h"

#define FEED_LATER "the change table is from a later version of shopcache; upgrade this node"

/* What the changes after `from`, up to and including `to`, invalidate. */
struct page {
    struct position from;
    struct position to;
    struct invalidations invalidations;
};

enum page_result {
    PAGE_READ,
    PAGE_LATER, /* the feed cannot tell yet, or MySQL has failed */
    PAGE_AHEAD, /* `from` is a position of this log, which another keeper has read beyond the head
                 */
};

/* What watch.c knows of a source's table. A feed only sets `needs_examining`. */
struct examination {
    bool is_examined;
    bool is_readable;
    bool needs_examining;           /* at the next watch, even if the fingerprint is unchanged */
    struct fingerprint fingerprint; /* as it was when the table was last examined */
    const struct table *table;      /* the description from that examination */
    int64_t watched_at;             /* when the last watch began that found the table as examined */
};

/*
 * What the feed says of an entity. A list or an input inherits its source's `bypass`, and has no
 * other field of its own.
 */
struct coverage {
    /*
     * Why the log may lack the entity's changes, or BYPASS_NONE. Before the feed clears this, it
     * has to make sure of a flush: by a change in the log, or by sync_state_request_flush.
     */
    enum bypass_reason bypass;
    /* Every change that had committed by this time is at or below the head; or SYNC_NEVER. */
    int64_t complete_at;
    /* Up to this time, the feed cannot have lost the table unnoticed, as by a dropped trigger. */
    int64_t verified_at;
    bool is_ttl_only; /* by the operator's choice, the log lacks other programs' changes */
};

struct feed {
    struct backends *backends;
    struct entities *entities;
    struct primacy primacy;
    struct examination *examinations; /* by the source's index */
    bool *is_unfit;   /* by slot: a list, an input or a query that its tables no longer suit */
    bool needs_watch; /* a feed sets this to get a watch before the next page */
    bool has_more;    /* `read` sets this if a pass at once would get it further */
    /*
     * Unless it is 0, a sync waits until each table is complete and verified as of this time, so a
     * feed should do now what it otherwise does every so often.
     */
    int64_t sync_goal;

    /* The fields from here on are the feed's. Each starts as zero, or as SYNC_NEVER. */
    const struct feed_ops *ops;
    bool was_missing; /* The last watch found a server that has no feed. */
    void *state;
    enum bypass_reason bypass; /* why there is no log to follow, for any entity */
    bool has_head;
    struct position head;      /* every change up to here is visible to a SELECT */
    struct coverage *coverage; /* by the entity's slot */
};

/*
 * A function that returns bool returns false if MySQL has failed, unless it says otherwise. One
 * that takes a `feed` has then called backends_mysql_failed.
 */
struct feed_ops {
    enum feed_kind kind;

    /* Should feed = auto choose this feed? */
    bool (*is_available)(struct db *db, bool *is_available);
    /* Prints the findings of `shopcache check`. Returns false if any is FAILED. */
    bool (*check)(struct db *db, const struct entities *entities, const struct primacy *primacy);
    /* Returns false, with the reason, if a reload that takes up this feed should be refused. */
    bool (*try_out)(struct db *db, struct error *error);
    /*
     * Adds to the log a change of each of these normalized ids or, if `count` is 0, of anything in
     * the entity. It is for purges, and for writes to an entity that `is_ttl_only`. It may run in a
     * transaction, on any thread or in a command. NULL if the log cannot be written to.
     */
    bool (*record)(struct db *db, const struct entity *entity, const char *const *ids,
                   size_t count);

    /* These two set up and free `feed->state`, with no I/O. */
    void (*open)(struct feed *feed);
    void (*close)(struct feed *feed);
    /*
     * Runs in each watch: every second, and when `needs_watch` is set. By then the server is known,
     * and `feed->primacy` says whether it is usable. The tables are examined afterwards.
     */
    bool (*watch)(struct feed *feed, int64_t began);
    /*
     * Takes note of a source that has just been described, because it is new, its fingerprint has
     * changed, or it needs examining. The table counts as unreadable if this fails.
     */
    bool (*examine)(struct feed *feed, const struct entity *source, struct fingerprint fingerprint);
    /*
     * Runs in each pass while MySQL is up and usable. It works for one time slice, moves the head
     * and updates the coverage. Returns true if more is waiting.
     */
    bool (*poll)(struct feed *feed);
    /*
     * Reads one page of the log after `page->from`, which is not the head, into an empty page. With
     * PAGE_READ, `page->to` is a later position, and at most the head. If the log cannot say what
     * has changed since `from`, which may be any position, then `to` is the head and every entity
     * needs a flush. It may move the head. It also runs while MySQL is down, and must not try MySQL
     * then.
     */
    enum page_result (*read)(struct feed *feed, struct page *page);
    /* Waits for up to about `most` ms, or less if that gets a change followed sooner. */
    void (*pause)(struct feed *feed, int64_t most);
};

extern const struct feed_ops triggers_feed, binlog_feed, none_feed;

/* The feed borrows `backends` and `entities`, which must outlive it. It has no `ops` yet. */
struct feed *feed_new(struct backends *backends, struct entities *entities);
void feed_free(struct feed *feed);

/* Closes the current feed, if there is one, and opens this one, which may be NULL. */
void feed_switch(struct feed *feed, const struct feed_ops *ops);

/*
 * Tells the workers from which tables a foreign key cascades into the source. A write through the
 * API to one of those then waits for the feed. Call it whenever the source's subject has been
 * found.
 */
void feed_note_subject(struct feed *feed, const struct entity *source,
                       const struct subject *subject);
