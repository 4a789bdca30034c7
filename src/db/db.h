/*
 * One MySQL connection, for one thread. It connects when first used, and again after a failure.
 *
 * Every call that runs a statement blocks, within the configured timeouts. It returns false on
 * failure, and db_fault and db_error then say why. Outside a transaction, a statement that finds
 * its connection closed may be sent a second time, so it must be safe to repeat.
 */
#pragma once

#include "config/config.h"

struct db;

/* The outcome of the last call. */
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
    DB_FOREIGN_TEXT, /* text was compared with a column whose character set cannot hold it */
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

/* A column of a statement's result. */
struct db_column {
    struct span name;
    char type[32]; /* as SHOW COLUMNS would give it, but only as exact as JSON needs */
    bool is_nullable;
};

struct db_statement {
    const char *sql;
    const struct db_value *values; /* one for each ? */
    size_t value_count;
    /*
     * Called with each row as text, or NULL. SQL's NULL is a cell whose `data` is NULL. The cells
     * are valid only during the call. It must not run a statement on the same `db`.
     */
    void (*on_row)(const struct span *cells, void *argument);
    void *argument;
    const char *zone;       /* the time zone to run in, with no quote in it; NULL if any will do */
    bool reads_uncommitted; /* run under READ UNCOMMITTED; only outside a transaction */
    /* Unless NULL, db_execute calls it with each column of the result, before any row. */
    void (*on_column)(const struct db_column *column, void *argument);
    uint64_t matched;   /* out: rows written, changed or not */
    uint64_t insert_id; /* out; only db_execute sets it */
};

/* Call db_library_start before the process starts threads, and db_library_stop after they end. */
void db_library_start(void);
void db_library_stop(void);

/*
 * Call both on the thread that uses the connection. db_new does not connect, and borrows `config`.
 */
struct db *db_new(const struct mysql_config *config);
void db_free(struct db *db);

/*
 * Makes statements fail with DB_BUSY, as soon as the server allows, on a table that DDL or LOCK
 * TABLES holds. It applies to connections that are opened after the call.
 */
void db_never_wait_for_tables(struct db *db);

/*
 * Makes the server stop a SELECT with DB_BUSY after `limit` ms, instead of shortly before
 * mysql.timeout. It applies to connections that are opened after the call.
 */
void db_limit_statements(struct db *db, int64_t limit);

/* Has such a limit been set, and did the last call fail with DB_BUSY? */
bool db_gave_up(const struct db *db);

/*
 * Restricts statements to the server whose hash is in `*server` when each statement runs; 0 allows
 * any. Outside a transaction, a connection to another server is replaced. If the new connection
 * also reaches another server, the statement fails with DB_DOWN. The pointer is kept, and NULL
 * lifts the restriction.
 */
void db_keep_to_server(struct db *db, const _Atomic uint64_t *server);

/* Connects unless already connected, so that db_is_mariadb and db_version are valid. */
MUST_CHECK bool db_connect(struct db *db);

/*
 * Closes the connection, which abandons any open transaction. The next statement connects again, to
 * wherever the address leads by then.
 */
void db_disconnect(struct db *db);

/*
 * Runs a statement, which is prepared on first use and then cached. Outside a transaction it runs
 * in autocommit. `on_row` may have had some rows before a failure.
 */
MUST_CHECK bool db_execute(struct db *db, struct db_statement *statement);

/* Runs a statement that has no values, without preparing it. Cells are as MySQL prints them. */
MUST_CHECK bool db_query(struct db *db, struct db_statement *statement);

/*
 * Runs a question about the server's state, unprepared, and passes each row to `on_row`. It runs
 * under READ UNCOMMITTED, as the feed's polls do, which saves switching the isolation level. Do not
 * call it inside a transaction.
 */
MUST_CHECK bool db_ask(struct db *db, const char *sql, void (*on_row)(const struct span *, void *),
                       void *argument);

/* Runs SQL that has no values, and discards any rows. */
MUST_CHECK bool db_run(struct db *db, const char *sql);

/*
 * Runs a SELECT of one whole number. Unless `text` is NULL, it is bound to the one ?. `*number` is
 * unchanged if there is no row, and 0 if the value is NULL, negative or not a whole number.
 */
MUST_CHECK bool db_number(struct db *db, const char *sql, const char *text, int64_t *number);

/*
 * Starts a transaction. No statement is retried until it ends. After any failure inside it, call
 * db_rollback before the next statement.
 */
MUST_CHECK bool db_begin(struct db *db);

/*
 * Commits, or rolls back if that fails. After DB_DOWN the commit may have happened. A transaction
 * must be open, and none is after a statement has failed with DB_DOWN.
 */
MUST_CHECK bool db_commit(struct db *db);
/* Rolls back the transaction, if one is open. db_fault still reports the earlier failure. */
void db_rollback(struct db *db);

/* Is the session under READ UNCOMMITTED? A statement that reads no table need not switch that. */
bool db_reads_uncommitted(const struct db *db);

const struct mysql_config *db_config(const struct db *db);

/* The server's kind, and its version (80022 for 8.0.22). False and 0 while not connected. */
bool db_is_mariadb(const struct db *db);
unsigned db_version(const struct db *db);

/*
 * Returns an SQL expression for the time zone that a new connection would get. That is the server's
 * zone, unless init_connect or a proxy gives this account another. It needs a connection, and the
 * text is valid until the next statement.
 */
const char *db_default_zone(const struct db *db);

/* SQL for a zone's offsets in winter and in summer. */
#define DB_ZONE_OFFSETS(zone)                                                                      \
    "CONCAT_WS(' ', CONVERT_TZ('2020-01-15', '+00:00', " zone                                      \
    "), CONVERT_TZ('2020-07-15', '+00:00', " zone "))"

/*
 * The last call's outcome, and MySQL's error number or 0. db_error is the message of the latest
 * failure; `db` owns the text, and a success does not clear it.
 */
enum db_fault db_fault(const struct db *db);
unsigned db_error_code(const struct db *db);
const char *db_error(const struct db *db);

/* Did the last statement have a connection, and take over half of mysql.timeout to end or fail? */
bool db_was_slow(const struct db *db);

/*
 * Records a fault that the caller found in a result, and copies `text`. Returns false.
 * db_error_code does not change.
 */
bool db_fail(struct db *db, enum db_fault fault, const char *text);

/* Resets db_fault to DB_FINE, and db_error_code to 0. */
void db_forget_fault(struct db *db);
