/*
 * Each entity's log, as decoded from a stretch of the binlog. A log has one record for each
 * transaction that touched the entity. The journal lives in memory. Above JOURNAL_MAX_BYTES it
 * forgets the older half of its largest log.
 */
#pragma once

#include "binlog/place.h"
#include "binlog/transaction.h"
#include "entity/entity.h"

#define JOURNAL_MAX_BYTES (16 << 20)

/*
 * A checkpoint that is more than this many ids behind is flushed instead of replayed, because a
 * writer can change rows faster than Redis can invalidate them.
 */
#define JOURNAL_MAX_BACKLOG 100000

struct journal {
    const struct entities *entities;
    int64_t began; /* the journal has the transactions that end in (began, end] */
    int64_t end;
    size_t bytes;
    struct buf files; /* a struct position for the start of each binlog file */
    struct log {
        struct buf records; /* a struct log_record for each record, oldest first */
        struct buf ids;     /* the records' ids, each followed by a NUL */
        uint64_t count;     /* how many ids were ever added, including forgotten ones */
        int64_t forgotten;  /* the records up to this position have been dropped */
        int64_t last; /* sources only: the position of the latest record, its lists' included */
    } logs[];
};

struct journal *journal_new(const struct entities *entities);
void journal_free(struct journal *journal);

/* Forgets all records and files. The empty journal begins and ends at position `began`. */
void journal_restart(struct journal *journal, int64_t began);

/* Remembers the nonce of the file that `start` is in, unless that file is already known. */
void journal_add_file(struct journal *journal, struct position start);

/* Returns `number` with the nonce of its file, or with nonce 0 if the file is not known. */
struct position journal_position(const struct journal *journal, int64_t number);

/*
 * Adds a record at `journal->end` for each entity that `transaction` touched. The ids are copied,
 * and the caller keeps the transaction. It also counts the changes and any gap in the metrics.
 */
void journal_add(struct journal *journal, const struct transaction *transaction);

/* Adds a gap ("any entry may have changed") at `journal->end` for `source` and its lists. */
void journal_add_gap(struct journal *journal, const struct entity *source, enum cause cause);

/*
 * Reads one page of the entity's records after `records->from`, up to `head` at most. Both
 * positions must lie between the journal's beginning and its end. A page never splits a
 * transaction.
 *
 * Replaces `records->ids` with the distinct ids, and sets `records->to` to where the page ends.
 * Sets `records->gap` to a reason if the page has a gap, if records after `from` have been
 * forgotten, or if more than JOURNAL_MAX_BACKLOG ids wait. The ids then mean nothing.
 */
void journal_read(const struct journal *journal, const struct entity *entity, struct position head,
                  struct records *records);
