/* What the SQL of a Query event may have done. It is not parsed, so this errs towards "anything".
 */
#pragma once

#include "binlog/subject.h"

enum statement_kind {
    STATEMENT_ANYTHING, /* DML, which can reach any table through a trigger, view or function */
    STATEMENT_NOTHING,
    STATEMENT_BEGIN,
    STATEMENT_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    STATEMENT_TABLES,   /* DDL, which reaches only the tables that it names */
    STATEMENT_DATABASE, /* drops the one that it names */
};

struct statement {
    enum statement_kind kind;
    struct span database; /* the default one */
    struct span sql;
    uint64_t xid; /* from statement_hash_xid, for the two XA kinds */
};

struct statement statement_read(struct span database, struct span sql);

bool statement_names(const struct statement *statement, const struct watched *table);

/* `data` is the XID's two parts, of which the first has `first_length` bytes. */
uint64_t statement_hash_xid(struct span data, uint64_t first_length);
