/* One MySQL connection, for one thread. It connects when first used, and again after a failure. */
#pragma once

#include "config/config.h"

struct db;

/* What became of the last call. */
enum db_fault {
    DB_FINE,
    DB_DOWN,    /* no connection, or no reply in time: the statement may have run */
    DB_CROWDED, /* the server is there, but takes no more connections */
    DB_BUSY,    /* a lock wait, a deadlock, or the statement's own time limit */
    DB_READ_ONLY,
    DB_NO_TABLE,
    DB_DENIED,       /* a missing privilege */
    DB_ALTERED,      /* the table is no longer as described */
    DB_CONFLICT,     /* a duplicate key or a foreign key */
    DB_BAD_VALUE,    /* a value that its column does not take */
    DB_FOREIGN_TEXT, /* compared with a column whose character set cannot hold it */
    DB_OTHER,
};

static inline bool db_is_unreachable(enum db_fault fault)
{
    return fault == DB_DOWN || fault == DB_CROWDED;
}

struct db_value {
    enum {
        DB_INTEGER,
        DB_UNSIGNED, /* in `integer` */
        DB_REAL,
        DB_TEXT,
        DB_BYTES,
        DB_NULL
    } type;
    union {
        int64_t integer;
        double real;
    };
    struct span text;
};

struct db_statement {
    const char *sql;
    const struct db_value *values; /* one for each ? */
    size_t value_count;
    /* Gets each row as text, with no data for NULL. The cells last only for the call. */
    void (*on_row)(const struct span *cells, void *argument);
    void *argument;
    const char *zone;       /* the time zone to run in, with no quote in it; NULL if any will do */
    bool reads_uncommitted; /* outside a transaction */
    uint64_t matched;       /* out: rows written, changed or not */
    uint64_t insert_id;     /* out */
};

/* A process calls the first before it starts threads, and the second when they have ended. */
void db_library_start(void);
void db_library_stop(void);

/* Call both on the thread that uses the connection. */
struct db *db_new(const struct mysql_config *config);
void db_free(struct db *db);

/* Has statements fail, as soon as the server allows, on a table that DDL or LOCK TABLES holds. */
void db_never_wait_for_tables(struct db *db);

/*
 * Has statements run only on the server that `*server` names at the time, if it is not 0. A
 * connection to another is replaced; if the new one leads there too, that is DB_DOWN. NULL undoes
 * it.
 */
void db_keep_to_server(struct db *db, const _Atomic uint64_t *server);

/* Connects unless there is a connection, so that db_is_mariadb can tell. */
MUST_CHECK bool db_connect(struct db *db);

/* The next statement connects again, to wherever the address leads by then. */
void db_disconnect(struct db *db);

/* Runs a statement, prepared on first use. Outside a transaction it is in autocommit. */
MUST_CHECK bool db_execute(struct db *db, struct db_statement *statement);

/* Runs a statement that has no values and is not worth preparing. Its cells are as MySQL prints
 * them. */
MUST_CHECK bool db_query(struct db *db, struct db_statement *statement);

/* The same for a question about the server, in the isolation that the feed's polls have anyway. */
MUST_CHECK bool db_ask(struct db *db, const char *sql, void (*on_row)(const struct span *, void *),
                       void *argument);

/* Runs SQL that has no values and whose rows, if any, nobody wants. */
MUST_CHECK bool db_run(struct db *db, const char *sql);

/* Runs a SELECT of one whole number, with `text` for its one ? if that is not NULL. */
MUST_CHECK bool db_number(struct db *db, const char *sql, const char *text, int64_t *number);

MUST_CHECK bool db_begin(struct db *db);
MUST_CHECK bool db_commit(struct db *db);
/* Rolls back the transaction, if one is open. db_fault still tells of the failure before it. */
void db_rollback(struct db *db);

const struct mysql_config *db_config(const struct db *db);

/* Is the server MariaDB, and which version, as 80022? False and 0 while there is no connection. */
bool db_is_mariadb(const struct db *db);
unsigned db_version(const struct db *db);

/*
 * SQL for the zone that a new connection would get: the server's, unless init_connect or a proxy
 * gives this account another. It lasts until the next statement, and needs a connection.
 */
const char *db_default_zone(const struct db *db);

/* SQL for a zone's offsets in winter and in summer. */
#define DB_ZONE_OFFSETS(zone)                                                                      \
    "CONCAT_WS(' ', CONVERT_TZ('2020-01-15', '+00:00', " zone                                      \
    "), CONVERT_TZ('2020-07-15', '+00:00', " zone "))"

enum db_fault db_fault(const struct db *db);
unsigned db_error_code(const struct db *db);
const char *db_error(const struct db *db);

/* Records a fault that the caller found in a result. Returns false. */
bool db_fail(struct db *db, enum db_fault fault, const char *text);
void db_forget_fault(struct db *db);
