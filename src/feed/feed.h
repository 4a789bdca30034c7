/*
 * The change feed, which one thread of the keeper runs. It blocks on MySQL and Redis, but never
 * waits for a lock on an entity's own table. Times are in ms, by clock_steady.
 *
 *   watch.c    notices that the server, a table or its triggers have changed
 *   stamp.c    with triggers: gives committed changes their positions in each entity's log
 *   tail.c     with the binlog: reads it into the journal
 *   heads.c    with the binlog: finds out how much of the journal a SELECT can see
 *   follow.c   brings each Redis primary, and then this node, to the head of the log
 *   advance.c  moves one primary's checkpoint
 *   sweep.c    flushes an entity, where the log cannot say what has changed
 */
#pragma once

#include "cache/backends.h"
#include "db/fingerprints.h"
#include "db/primacy.h"
#include "feed/sweep.h"

#define FEED_LATER "the change table is from a later version of shopcache; upgrade this node"

/* What the feed knows of one entity. */
struct table_state {
    struct entity *entity;
    struct sync_state *sync_state;
    /*
     * The state of the entity's source, which is this struct unless the entity is a list. A list
     * uses its source's table fingerprint, triggers, head and rounds.
     */
    struct table_state *log;

    /* What the last examination of the table found. Set by watch.c. */
    bool is_readable;
    bool is_covered; /* the log names this entity's ids: by its triggers, or by the binlog */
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
    int64_t watched_at;    /* when the last watch began that would have noticed a lost trigger */
    bool has_new_triggers; /* the triggers have yet to be compared with the head's triggers_hash */

    /*
     * The log's progress. Set by stamp.c; with the binlog, heads.c sets `head` and `complete_at`
     * and the rest is unused. A round is one walk through the rows that have no position.
     */
    struct head head;    /* as last committed */
    int64_t had_head_at; /* when the head was last seen to exist, or 0 */
    struct pending page;
    int64_t round_began;
    int64_t open_until;  /* the last sequence number of the round's last wholly uncommitted page */
    int64_t rests_until; /* until then, rounds start after `open_until`; 0 during a full round */
    size_t pages;        /* how many full pages this round has taken */
    bool is_collapsing;  /* the round deletes its rows behind a gap, instead of stamping them */
    int64_t complete_at; /* every change committed by this time is at or below the head */

    /* How far this node has followed the log. Set by follow.c, except `reported_until`. */
    struct schema_version version;
    bool takes_lease; /* the schema version is new, so take the lease from nodes with the old one */
    bool is_ttl_only; /* the table has no triggers, and none are expected */
    uint64_t purges;  /* a hash of the primaries' purge tokens */
    int64_t reported_until; /* advance.c's rate limit for log lines about flushes */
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
    bool has_met_goal;  /* every entity has reached `sync_goal`, and only flushes are left */
    bool is_denied;     /* the last failure to reach the change table was a missing privilege */
    size_t next_hidden; /* the table state whose hidden triggers are checked next */
    struct sweeps sweeps;
    struct slots owned[TOPOLOGY_MAX_PRIMARIES]; /* the slots of each primary, in this pass */
    struct table_state table_states[];
};

/* The feed borrows `backends` and `entities`, which must outlive it. */
struct feed *feed_new(struct backends *backends, struct entities *entities);
void feed_free(struct feed *feed);

/*
 * Checks which server MySQL's address leads to, reads every table's fingerprint, and examines the
 * tables that have changed. Call it every second, and when `needs_watch` is set. Returns false only
 * if the server could not be identified. A table that could not be examined is tried again in the
 * next call.
 */
bool feed_watch(struct feed *feed);

/*
 * With triggers: gives committed changes their positions, and updates each source's head. It works
 * for one time slice, and returns true if more is waiting. A failure of MySQL is recorded in the
 * backends.
 */
bool feed_stamp(struct feed *feed);

/*
 * Brings each primary's checkpoints, and then this node's local copies, to the heads. Publishes in
 * each sync state which primaries may be read, and any bypass reason. It works for one time slice,
 * and returns true if more is waiting.
 */
bool feed_follow(struct feed *feed);

/*
 * Moves the head to max(head, at_least) + 1 with no record, so that every follower flushes the
 * entity, and reads the new head into the table state. Returns false if MySQL fails. It needs the
 * change table, so call it only with feed = triggers.
 */
MUST_CHECK bool feed_leave_gap(struct feed *feed, struct table_state *table_state,
                               int64_t at_least);
