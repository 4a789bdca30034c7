/*
 * Each entity's log, as decoded from a stretch of the binlog: a record for each transaction that
 * has touched it. It lives in memory, and forgets the oldest records of the largest log when full.
 */
#pragma once

#include "binlog/place.h"
#include "binlog/transaction.h"
#include "entity/entity.h"

#define JOURNAL_MAX_BYTES (16 << 20)

/* More ids than this are not worth revoking one by one: a writer can be faster than Redis. */
#define JOURNAL_MAX_BACKLOG 100000

struct journal {
    const struct entities *entities;
    int64_t began; /* it has the transactions that end after this */
    int64_t end;   /* and up to this */
    size_t bytes;
    struct buf files; /* a struct position for the start of each */
    struct log {
        struct buf marks;  /* a struct mark for each record */
        struct buf ids;    /* each with a NUL */
        uint64_t count;    /* of all the ids that it has had */
        int64_t forgotten; /* the records up to here */
        int64_t last;      /* of a source: its latest record, or that of one of its lists */
    } logs[];
};

struct journal *journal_new(const struct entities *entities);
void journal_free(struct journal *journal);

/* Forgets everything, to be filled from `began` on. */
void journal_restart(struct journal *journal, int64_t began);

void journal_add_file(struct journal *journal, struct position start);

/* The position with this number. Its nonce is 0 if the journal has not met that file. */
struct position journal_position(const struct journal *journal, int64_t number);

/* Each adds records at the journal's end. The second says that any entry may have changed. */
void journal_add(struct journal *journal, const struct transaction *transaction);
void journal_add_gap(struct journal *journal, const struct entity *source, enum cause cause);

/*
 * Reads a page of whole records from `records->from`, up to `head` at most. Both lie between the
 * journal's beginning and its end.
 */
void journal_read(const struct journal *journal, const struct entity *entity, struct position head,
                  struct records *records);
