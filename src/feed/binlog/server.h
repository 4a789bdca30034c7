/*
 * Asks the server about its binlog: where it ends, how much of it is visible, and which settings
 * are wrong. Each function that takes a `db` blocks, and returns false if MySQL fails; db_fault
 * then says why.
 */
#pragma once

#include "db/db.h"
#include "feed/binlog/xa.h"

struct binlog_end {
    int64_t number; /* see binlog/place.h */
    char name[512]; /* the files' base name, such as "binlog" */
};

/*
 * Reads a position at or before which every transaction that has committed by now ends. On MariaDB
 * it is Binlog_snapshot_position. Also fails if the server reports none, as with the binlog off.
 */
MUST_CHECK bool server_read_end(struct db *db, struct binlog_end *end);

/* MariaDB only. Sets `*is_holding` if any commit is waiting for a semi-synchronous replica. */
MUST_CHECK bool server_is_holding_commits(struct db *db, bool *is_holding);

/*
 * MariaDB only. Sets `*is_committing` if XA RECOVER still lists a transaction whose COMMIT `xa` has
 * seen in the binlog. MariaDB moves the binlog's end before it commits an XA transaction in the
 * engine, so the end is not visible while this is true.
 */
MUST_CHECK bool server_is_committing_xa(struct db *db, const struct xa *xa, bool *is_committing);

/*
 * MySQL only. Sets `*count` to an upper bound on the binlog's transactions that a SELECT cannot see
 * yet. Each of them owns a GTID, or is counted as anonymous, until it has committed. They commit in
 * binlog order, so they are the last in the binlog.
 */
MUST_CHECK bool server_count_committing(struct db *db, uint64_t *count);

/*
 * Sets `*is_filtered` if binlog_do_db or binlog_ignore_db keeps `database` out of the binlog. `db`
 * must be connected already, because the statement depends on the server's version.
 */
MUST_CHECK bool server_is_filtered(struct db *db, const char *database, bool *is_filtered);

enum binlog_fault {
    BINLOG_OFF,
    BINLOG_FILTERED,
    BINLOG_UNLOGGED_GALERA,
    BINLOG_NOT_ROWS,
    BINLOG_UNORDERED,
    BINLOG_HIDDEN_KEYS,
    BINLOG_NO_CLIENT_PRIVILEGE,
    BINLOG_PARTIAL_IMAGES, /* the only fault that does not stop the feed */
    BINLOG_FAULT_COUNT
};

/* Masks of faults. INCOMPLETE: some changes never reach the binlog. UNUSABLE: the feed stops. */
#define BINLOG_INCOMPLETE (1U << BINLOG_OFF | 1U << BINLOG_FILTERED | 1U << BINLOG_UNLOGGED_GALERA)
#define BINLOG_UNUSABLE (~(1U << BINLOG_PARTIAL_IMAGES))

/*
 * Sets the bit 1 << fault in `*faults` for each fault in the server's settings or this user's
 * privileges. With `is_brief` it does not check BINLOG_FILTERED or BINLOG_NO_CLIENT_PRIVILEGE,
 * because the statement for those two waits behind any commit that is held up.
 */
MUST_CHECK bool server_find_faults(struct db *db, bool is_brief, unsigned *faults);

/* Returns a static text that says what is wrong, but not how to fix it. */
const char *server_explain(enum binlog_fault fault);
