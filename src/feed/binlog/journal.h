/*
 * The log, as decoded from a stretch of the binlog. The journal lives in memory, and keeps each
 * entity's ids apart, so that a flood of changes to one table costs no other table a flush. Above
 * JOURNAL_MAX_BYTES it forgets the older half of the ids of the entity that has most.
 */
#pragma once

#include "feed/binlog/place.h"
#include "feed/feed.h"

#define JOURNAL_MAX_BYTES (16 << 20)

/*
 * An entity that is more than this many ids behind is flushed instead of replayed, because a writer
 * can change rows faster than Redis can invalidate them.
 */
#define JOURNAL_MAX_BACKLOG 100000

/* Every page that starts before position `until` needs a flush. Only the latest flush matters. */
struct flush {
    int64_t until;
    enum cause cause;
};

struct journal {
    const struct entities *entities;
    int64_t began; /* the journal has the transactions that end in (began, end] */
    int64_t end;
    int64_t last; /* the position of the latest change that invalidates anything */
    size_t bytes;
    struct buf files;   /* a struct position for the start of each binlog file */
    struct flush flush; /* of every entity */
    struct log {
        struct buf records; /* a struct record for each transaction after the flush, oldest first */
        struct buf ids;     /* the records' ids, each followed by a NUL */
        uint64_t count;     /* how many ids were ever added, including forgotten ones */
        struct flush flush;
        int64_t touched; /* the position of the table's latest change, even a harmless one */
        int64_t last;    /* sources only: like the journal's, for the source and its readers */
    } logs[];            /* by the entity's index */
};

struct journal *journal_new(const struct entities *entities);
void journal_free(struct journal *journal);

/* Forgets all changes and files. The empty journal begins and ends at position `began`. */
void journal_restart(struct journal *journal, int64_t began);

/* Remembers the nonce of the file that `start` is in, unless that file is already known. */
void journal_add_file(struct journal *journal, struct position start);

/* Returns `number` with the nonce of its file, or with nonce 0 if the file is not known. */
struct position journal_position(const struct journal *journal, int64_t number);

/*
 * Adds a copy of what a transaction invalidates, at `journal->end`. It also counts the changes and
 * any flush in the metrics.
 */
void journal_add(struct journal *journal, const struct invalidations *transaction);

/* Adds a flush of `source` and its lists at `journal->end`. */
void journal_add_flush(struct journal *journal, const struct entity *source, enum cause cause);

/*
 * Fills an empty page with what follows `page->from`, up to `head` at most. Both positions must lie
 * between the journal's beginning and its end. A page never splits a transaction. It flushes an
 * entity whose ids have been forgotten, or which is more than JOURNAL_MAX_BACKLOG ids behind.
 */
void journal_read(const struct journal *journal, struct position head, struct page *page);
