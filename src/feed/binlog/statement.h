/*
 * Works out what the SQL of a Query event can reach. The SQL is only scanned, not parsed, and every
 * doubt widens the reach:
 *
 *   TRUNCATE other.product             the rows of other.product
 *   CREATE TABLE backup LIKE product   the definition of backup
 *   ALTER TABLE product COMMENT '茶'   the definition of any table whose name is among the words
 *   UPDATE inbox SET seen = 1          anything, because inbox may have a trigger, or be a view
 */
#pragma once

#include "base/buf.h"
#include "feed/subject.h"

enum statement_kind {
    STATEMENT_ANYTHING, /* may change the rows of any table, and the definitions of those it names
                         */
    STATEMENT_NOTHING,
    STATEMENT_BEGIN,
    STATEMENT_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    STATEMENT_TRUNCATE, /* empties the table that it names, which starts no cascade */
    STATEMENT_ROWS,     /* changes rows of the table that it names, which may cascade */
    STATEMENT_TABLES,   /* DDL, which reaches only the tables that it names */
    STATEMENT_DATABASE, /* drops or replaces the database that it names */
};

struct statement {
    enum statement_kind kind;
    struct span database; /* the session's default database */
    struct span sql;
    struct buf tables; /* a subject_hash for each table that it may name; the caller frees this */
    bool is_vague;     /* `tables` may be incomplete, so ask statement_may_name instead */
    uint64_t xid;      /* from statement_hash_xid, for the two XA kinds */
};

/* Classifies `sql`, and never fails. The result points into `database` and `sql`. */
struct statement statement_read(struct span database, struct span sql);

/*
 * May the statement name `table`, or for STATEMENT_DATABASE the table's database? This is a search
 * for words that ignores case, so it errs towards true.
 */
bool statement_may_name(const struct statement *statement, const struct watched *table);

/* Hashes an XID. `data` is its gtrid and then its bqual; the gtrid has `first_length` bytes. */
uint64_t statement_hash_xid(struct span data, uint64_t first_length);
