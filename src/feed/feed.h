/*
 * The change feed, which one thread of the keeper runs. It never waits for an entity's own table.
 *
 *   watch.c    notices that the server, a table or its triggers have changed
 *   stamp.c    puts committed changes into each entity's log
 *   tail.c     reads the binlog instead, and heads.c finds out how much of that is visible
 *   follow.c   brings each primary, and then this node, to the head of the log
 *   advance.c  does that for one primary's checkpoint
 *   sweep.c    revokes everything, where the log cannot say what has changed
 */
#pragma once

#include "cache/backends.h"
#include "db/fingerprints.h"
#include "db/primacy.h"
#include "feed/sweep.h"

#define FEED_LATER "the change table is from a later version of shopcache; upgrade this node"

/* What has vanished from the change table is left alone for this long: a dump may be loading. */
#define FEED_RESTORE_TIME 3000

/* What the feed knows of one entity. */
struct table_state {
    struct entity *entity;
    struct sync_state *sync_state;
    struct table_state
        *log; /* its source's. A list uses that one's sign, triggers, head and rounds. */

    /* watch.c's */
    bool is_readable;
    bool is_covered;                /* there are triggers, and their records name its ids */
    struct fingerprint fingerprint; /* as it was when the table was last examined */
    const struct table *examined_table;
    bool is_examined;
    bool are_tags_hidden;
    bool has_transactions;
    enum triggers {
        TRIGGERS_NONE,
        TRIGGERS_BROKEN,
        TRIGGERS_HIDDEN,
        TRIGGERS_FINE
    } triggers;
    bool needs_examining;
    int64_t watched_at;    /* the start of the last watch that would have missed no lost trigger */
    bool has_new_triggers; /* they have yet to be compared with those that the head names */

    /* stamp.c's, or the first and the last are heads.c's. A round goes once through the rows that
     * have no position. */
    struct head head;    /* as last committed */
    int64_t had_head_at; /* 0 if it never had one */
    struct pending page;
    int64_t round_began;
    int64_t open_until;  /* the end of the last page that it found wholly uncommitted */
    int64_t rests_until; /* 0 while a full round is under way */
    size_t pages;        /* that this round has taken */
    bool is_collapsing;  /* it deletes them, behind a gap */
    int64_t complete_at; /* what had committed by then is at or below the head */

    /* follow.c's */
    struct schema_version version;
    bool claims;     /* the basis is new, so it takes the lease from nodes that have the old one */
    bool is_blind;   /* it has no triggers, and none are expected */
    uint64_t purges; /* a hash of the marks that purges have left in Redis */
    int64_t reported_until; /* advance.c's, to ration the log's lines about sweeps */
    bool has_followed;
    struct position followed;
};

struct feed {
    struct backends *backends;
    struct entities *entities;
    struct tail *tail; /* NULL with feed = triggers */
    struct primacy primacy;
    bool needs_watch;
    int64_t sync_goal;  /* see sync.h; 0 while there is none */
    bool is_denied;     /* the change table */
    size_t next_hidden; /* the track whose hidden triggers are looked for next */
    struct sweeps sweeps;
    struct slots owned[TOPOLOGY_MAX_PRIMARIES]; /* by each primary, in this pass */
    struct table_state table_states[];
};

struct feed *feed_new(struct backends *backends, struct entities *entities);
void feed_free(struct feed *feed);

/*
 * Looks at the server and at every table, and examines those that have changed. Call it every
 * second. False if MySQL did not answer.
 */
bool feed_watch(struct feed *feed);

/* Each does a part of its work, and returns true if more is waiting. */
bool feed_stamp(struct feed *feed);
bool feed_follow(struct feed *feed);

/* Leaves a gap above the track's head and `at_least`, and reads the new head. */
MUST_CHECK bool feed_leave_gap(struct feed *feed, struct table_state *table_state,
                               int64_t at_least);
