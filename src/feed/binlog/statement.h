/*
 * Classifies the SQL of a Query event by what it may have changed. The SQL is only scanned, not
 * parsed, so a doubtful statement is STATEMENT_ANYTHING.
 */
#pragma once

#include "feed/subject.h"

enum statement_kind {
    STATEMENT_ANYTHING, /* DML, which can reach any table through a trigger, view or function */
    STATEMENT_NOTHING,
    STATEMENT_BEGIN,
    STATEMENT_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    STATEMENT_TABLES,   /* DDL, which reaches only the tables that it names */
    STATEMENT_DATABASE, /* drops or replaces the database that it names */
};

struct statement {
    enum statement_kind kind;
    struct span database; /* the session's default database */
    struct span sql;
    uint64_t xid; /* from statement_hash_xid, for the two XA kinds */
};

/* Classifies `sql`, and never fails. The result points into `database` and `sql`. */
struct statement statement_read(struct span database, struct span sql);

/*
 * May the statement name `table`, or for STATEMENT_DATABASE the table's database? This is a search
 * for words that ignores case, so it errs towards true.
 */
bool statement_names(const struct statement *statement, const struct watched *table);

/* Hashes an XID. `data` is its gtrid and then its bqual; the gtrid has `first_length` bytes. */
uint64_t statement_hash_xid(struct span data, uint64_t first_length);
