/* What a server says of its binlog: where it ends, how much of that is visible, what is amiss. */
#pragma once

#include "binlog/xa.h"
#include "db/db.h"

struct binlog_end {
    int64_t number; /* see binlog/place.h */
    char name[512]; /* of the files, without their numbers */
};

/* Whatever has committed by now ends at or before this. On MariaDB it is Binlog_snapshot_position.
 */
MUST_CHECK bool binlog_read_end(struct db *db, struct binlog_end *end);

/* For MariaDB: does a commit wait for a semi-synchronous replica? */
MUST_CHECK bool binlog_is_holding_commits(struct db *db, bool *is_holding);

/* For MariaDB, which commits an XA transaction in the engine only after that end has moved. */
MUST_CHECK bool binlog_is_committing_xa(struct db *db, const struct xa *xa, bool *is_committing);

/*
 * For Oracle's server: at most this many of the binlog's transactions cannot be seen by a SELECT
 * yet. Each owns a GTID, or counts as anonymous, until it has committed. They commit in the
 * binlog's order, so those are its last.
 */
MUST_CHECK bool binlog_count_committing(struct db *db, uint64_t *count);

MUST_CHECK bool binlog_is_filtered(struct db *db, const char *database, bool *is_filtered);

enum binlog_fault {
    BINLOG_OFF,
    BINLOG_FILTERED,
    BINLOG_UNLOGGED_GALERA,
    BINLOG_NOT_ROWS,
    BINLOG_UNORDERED,
    BINLOG_HIDDEN_KEYS,
    BINLOG_NO_CLIENT_PRIVILEGE,
    BINLOG_PARTIAL_IMAGES, /* the only one that the feed can live with */
    BINLOG_FAULT_COUNT
};

/* Masks of faults: those under which changes miss the binlog, and those that stop the feed. */
#define BINLOG_INCOMPLETE (1U << BINLOG_OFF | 1U << BINLOG_FILTERED | 1U << BINLOG_UNLOGGED_GALERA)
#define BINLOG_UNUSABLE (~(1U << BINLOG_PARTIAL_IMAGES))

/*
 * Sets a bit for each fault of the server's settings and this user's rights. With `is_brief` it
 * leaves out the filter and the right: asking for those waits behind commits that are held up.
 */
MUST_CHECK bool binlog_find_faults(struct db *db, bool is_brief, unsigned *faults);

/* What is wrong, without its cure. */
const char *binlog_explain(enum binlog_fault fault);
