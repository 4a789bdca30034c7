#include "db/db.h"

#include "base/clock.h"
#include "db/login.h"
#include "db/result.h"
#include "db/session.h"
#include "shm/counters.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <stdio.h>

#define STATEMENTS_KEPT 32

/*
 * A firewall may drop an idle connection without telling either end. So a connection that has been
 * idle for this long is pinged before it is used.
 */
#define IDLE SECOND

/* Error codes that only one of the two servers' headers has, or that they spell differently. */
#define SORT_ABORTED 1028 /* as by the time limit */
#define NO_SUCH_INDEX 1176
#define READ_ONLY_TRANSACTION 1792
#define READ_ONLY_ENGINE 1836
#define MARIADB_CONNECTION_KILLED 1927
#define MARIADB_STATEMENT_TIMEOUT 1969
#define MARIADB_CHECK_FAILED 4025
#define MYSQL8_STATEMENT_TIMEOUT 3024
#define MYSQL8_BAD_JSON 3140
#define MYSQL8_CHECK_FAILED 3819
#define MYSQL8_CANNOT_CONVERT_STRING 3854
#define MYSQL8_CANNOT_CONVERT_VALUE 3988
#define MYSQL8_IDLE_TIMEOUT 4031

struct prepared {
    char *sql;
    MYSQL_STMT *handle;
    uint64_t last_use;
};

struct db {
    const struct mysql_config *config;
    struct session session; /* all zeros while there is no connection */
    const _Atomic uint64_t *wanted_server;
    int64_t used_at;
    bool in_transaction;
    bool reads_uncommitted;
    struct session_limits limits;
    bool was_slow;
    struct prepared prepared[STATEMENTS_KEPT];
    uint64_t uses;
    enum db_fault fault;
    unsigned code;
    struct error error;
};

void db_library_start(void)
{
    if (mysql_library_init(0, NULL, NULL))
        abort();
    login_start();
}

void db_library_stop(void)
{
    login_stop();
    mysql_library_end();
}

static enum db_fault classify(unsigned code)
{
    switch (code) {
    case ER_SERVER_SHUTDOWN:
    case MARIADB_CONNECTION_KILLED:
    case MYSQL8_IDLE_TIMEOUT:
        return DB_DOWN;
    case ER_OPTION_PREVENTS_STATEMENT:
    case READ_ONLY_TRANSACTION:
    case READ_ONLY_ENGINE:
        return DB_READ_ONLY;
    case ER_CHECKREAD: /* under innodb_snapshot_isolation */
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case SORT_ABORTED:
    case MARIADB_STATEMENT_TIMEOUT:
    case MYSQL8_STATEMENT_TIMEOUT:
        return DB_BUSY;
    case ER_NO_SUCH_TABLE:
        return DB_NO_TABLE;
    case ER_ACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
        return DB_DENIED;
    case ER_BAD_FIELD_ERROR:
    case ER_UNKNOWN_TIME_ZONE:
    case NO_SUCH_INDEX:
        return DB_ALTERED;
    case ER_DUP_ENTRY:
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_ROW_IS_REFERENCED:
    case ER_NO_REFERENCED_ROW:
        return DB_CONFLICT;
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_CANT_AGGREGATE_3COLLATIONS:
    case ER_CANT_AGGREGATE_NCOLLATIONS:
    case MYSQL8_CANNOT_CONVERT_STRING:
    case MYSQL8_CANNOT_CONVERT_VALUE:
        return DB_FOREIGN_TEXT;
    case ER_BAD_NULL_ERROR:
    case ER_WARN_DATA_OUT_OF_RANGE:
    case WARN_DATA_TRUNCATED:
    case ER_TRUNCATED_WRONG_VALUE:
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_DATA_TOO_LONG:
    case ER_CANT_CREATE_GEOMETRY_OBJECT:
    case ER_SIGNAL_EXCEPTION:
    case MARIADB_CHECK_FAILED:
    case MYSQL8_BAD_JSON:
    case MYSQL8_CHECK_FAILED:
        return DB_BAD_VALUE;
    default:
        return !code || (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) ? DB_DOWN : DB_OTHER;
    }
}

bool db_fail(struct db *db, enum db_fault fault, const char *text)
{
    db->fault = fault;
    return failure(&db->error, "%s", text);
}

void db_forget_fault(struct db *db)
{
    db->fault = DB_FINE;
    db->code = 0;
}

static bool record_error(struct db *db, unsigned code, const char *text)
{
    db->code = code;
    return db_fail(db, classify(code), text);
}

static void forget(struct prepared *prepared)
{
    if (prepared->handle)
        mysql_stmt_close(prepared->handle);
    free(prepared->sql);
    *prepared = (struct prepared){0};
}

void db_disconnect(struct db *db)
{
    /* Close the connection before its statements, so that closing a statement sends nothing. */
    if (db->session.mysql)
        mysql_close(db->session.mysql);
    db->session = (struct session){0};
    db->in_transaction = false;
    for (size_t i = 0; i < STATEMENTS_KEPT; i++)
        forget(&db->prepared[i]);
}

bool db_reads_uncommitted(const struct db *db)
{
    return db->reads_uncommitted;
}

const struct mysql_config *db_config(const struct db *db)
{
    return db->config;
}

void db_never_wait_for_tables(struct db *db)
{
    db->limits.never_waits_for_tables = true;
}

void db_limit_statements(struct db *db, int64_t limit)
{
    db->limits.statement_time = limit;
}

bool db_gave_up(const struct db *db)
{
    return db->limits.statement_time && db->fault == DB_BUSY;
}

bool db_is_mariadb(const struct db *db)
{
    return db->session.is_mariadb;
}

unsigned db_version(const struct db *db)
{
    return db->session.version;
}

void db_keep_to_server(struct db *db, const _Atomic uint64_t *server)
{
    db->wanted_server = server;
}

static bool set_isolation(struct db *db, bool reads_uncommitted)
{
    counter_add(COUNT_QUERIES, 1);
    /* Without READ WRITE, a session would keep a server-wide default of READ ONLY for good. */
    if (mysql_query(db->session.mysql,
                    reads_uncommitted
                        ? "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED, READ WRITE"
                        : "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE"))
        return record_error(db, mysql_errno(db->session.mysql), mysql_error(db->session.mysql));
    db->reads_uncommitted = reads_uncommitted;
    return true;
}

const char *db_default_zone(const struct db *db)
{
    return db->session.default_zone;
}

/* A prepared statement may have folded a constant in the old zone, so a change drops them all. */
static bool set_zone(struct db *db, const char *zone)
{
    if (!zone || strcmp(zone, db->session.zone) == 0)
        return true;
    char sql[2 * SESSION_ZONE_SIZE];
    snprintf(sql, sizeof sql, "SET time_zone = '%.*s'", SESSION_ZONE_SIZE, zone);
    counter_add(COUNT_QUERIES, 1);
    if (mysql_query(db->session.mysql, sql))
        return record_error(db, mysql_errno(db->session.mysql), mysql_error(db->session.mysql));
    snprintf(db->session.zone, sizeof db->session.zone, "%s", zone);
    for (size_t i = 0; i < STATEMENTS_KEPT; i++)
        forget(&db->prepared[i]);
    return true;
}

static bool is_elsewhere(const struct db *db)
{
    uint64_t wanted = db->wanted_server ? *db->wanted_server : 0;
    return wanted && wanted != db->session.server;
}

static bool connect_now(struct db *db)
{
    /* A load must not see uncommitted rows, whatever the server's default isolation is. */
    if (session_open(&db->session, db->config, db->limits, &db->code, &db->error) &&
        set_isolation(db, false) &&
        (!is_elsewhere(db) ||
         failure(&db->error, "its address has led to another server than before")))
        return true;
    bool is_crowded = db->code == ER_CON_COUNT_ERROR || db->code == ER_TOO_MANY_USER_CONNECTIONS ||
                      db->code == ER_USER_LIMIT_REACHED;
    db->fault = is_crowded ? DB_CROWDED : DB_DOWN;
    db_disconnect(db);
    return false;
}

static bool is_fit_for_use(const struct db *db)
{
    return !is_elsewhere(db) && (clock_steady() - db->used_at < IDLE ||
                                 session_responds(&db->session, db->config->timeout / 8));
}

static struct prepared *prepare(struct db *db, const char *sql)
{
    struct prepared *chosen = db->prepared;
    for (struct prepared *each = db->prepared; each < db->prepared + STATEMENTS_KEPT; each++) {
        if (each->sql && strcmp(each->sql, sql) == 0)
            return each;
        if (each->last_use < chosen->last_use)
            chosen = each;
    }
    forget(chosen);
    chosen->handle = must_have(mysql_stmt_init(db->session.mysql));
    if (mysql_stmt_prepare(chosen->handle, sql, strlen(sql)) == 0) {
        chosen->sql = span_copy(span_of(sql));
        return chosen;
    }
    record_error(db, mysql_stmt_errno(chosen->handle), mysql_stmt_error(chosen->handle));
    forget(chosen);
    return NULL;
}

static MYSQL_BIND *bind_values(const struct db_statement *statement)
{
    static const enum enum_field_types types[] = {
        [DB_INTEGER] = MYSQL_TYPE_LONGLONG, [DB_UNSIGNED] = MYSQL_TYPE_LONGLONG,
        [DB_REAL] = MYSQL_TYPE_DOUBLE,      [DB_TEXT] = MYSQL_TYPE_STRING,
        [DB_BYTES] = MYSQL_TYPE_BLOB,       [DB_NULL] = MYSQL_TYPE_NULL};
    MYSQL_BIND *binds = NEW(MYSQL_BIND, statement->value_count);
    for (size_t i = 0; i < statement->value_count; i++) {
        const struct db_value *value = &statement->values[i];
        binds[i].buffer_type = types[value->type];
        binds[i].is_unsigned = value->type == DB_UNSIGNED;
        binds[i].buffer =
            value->type <= DB_REAL ? (void *)&value->integer : (void *)value->text.data;
        binds[i].buffer_length = value->text.length;
    }
    return binds;
}

/* Runs the statement once. Sets `*has_replied` if it was executed, which rules out a retry. */
static bool try_prepared(struct db *db, struct db_statement *statement, bool *has_replied)
{
    struct prepared *prepared = prepare(db, statement->sql);
    if (!prepared)
        return false;
    prepared->last_use = ++db->uses;
    MYSQL_STMT *handle = prepared->handle;
    assert(mysql_stmt_param_count(handle) == statement->value_count);
    MYSQL_BIND *binds = bind_values(statement);
    *has_replied = !mysql_stmt_bind_param(handle, binds) && !mysql_stmt_execute(handle);
    free(binds);
    if (!*has_replied || !result_read(handle, statement)) {
        /*
         * If an error arrives in place of a row, MariaDB's library stores it in the connection and
         * not in the statement.
         */
        if (!mysql_stmt_errno(handle))
            return record_error(db, mysql_errno(db->session.mysql), mysql_error(db->session.mysql));
        return record_error(db, mysql_stmt_errno(handle), mysql_stmt_error(handle));
    }
    statement->matched = mysql_stmt_affected_rows(handle);
    statement->insert_id = mysql_stmt_insert_id(handle);
    return true;
}

static bool try_text(struct db *db, struct db_statement *statement, bool *has_replied)
{
    *has_replied = mysql_query(db->session.mysql, statement->sql) == 0;
    MYSQL_RES *result = *has_replied ? mysql_store_result(db->session.mysql) : NULL;
    if (mysql_errno(db->session.mysql))
        return record_error(db, mysql_errno(db->session.mysql), mysql_error(db->session.mysql));
    statement->matched = mysql_affected_rows(db->session.mysql);
    if (result && statement->on_row)
        result_read_text(result, statement);
    mysql_free_result(result);
    return true;
}

/*
 * Runs a statement, with one retry. If a reused connection fails at once, it was probably closed
 * while idle or by a restart, so the statement is sent again on a new connection. Every statement
 * that runs outside a transaction must therefore be safe to repeat.
 */
static bool attempt(struct db *db, struct db_statement *statement,
                    bool (*try)(struct db *, struct db_statement *, bool *))
{
    if (db->session.mysql && !db->in_transaction && !is_fit_for_use(db))
        db_disconnect(db);
    for (;;) {
        bool may_repeat = db->session.mysql && !db->in_transaction;
        bool has_replied = false;
        int64_t started = clock_steady();
        db_forget_fault(db);
        counter_add(COUNT_QUERIES, 1);
        bool done = (db->session.mysql || connect_now(db)) &&
                    (db->reads_uncommitted == statement->reads_uncommitted ||
                     set_isolation(db, statement->reads_uncommitted)) &&
                    set_zone(db, statement->zone) && try(db, statement, &has_replied);
        db->used_at = clock_steady();
        db->was_slow = db->session.mysql && db->used_at - started > db->config->timeout / 2;
        if (done || db->fault != DB_DOWN)
            return done;
        db_disconnect(db);
        if (!may_repeat || has_replied || db->was_slow)
            return false;
    }
}

bool db_connect(struct db *db)
{
    return db->session.mysql || db_run(db, "DO 0");
}

bool db_execute(struct db *db, struct db_statement *statement)
{
    return attempt(db, statement, try_prepared);
}

bool db_query(struct db *db, struct db_statement *statement)
{
    return attempt(db, statement, try_text);
}

bool db_ask(struct db *db, const char *sql, void (*on_row)(const struct span *, void *),
            void *argument)
{
    return db_query(db, &(struct db_statement){sql, .on_row = on_row, .argument = argument,
                                               .reads_uncommitted = true});
}

bool db_run(struct db *db, const char *sql)
{
    return db_query(db, &(struct db_statement){.sql = sql});
}

static void take_number(const struct span *cells, void *number)
{
    if (!span_to_id(cells[0], number))
        *(int64_t *)number = 0;
}

bool db_number(struct db *db, const char *sql, const char *text, int64_t *number)
{
    struct db_value value = {DB_TEXT, .text = span_of(text ? text : "")};
    return db_execute(
        db, &(struct db_statement){sql, &value, text != NULL, take_number, .argument = number});
}

bool db_begin(struct db *db)
{
    db->in_transaction = db_run(db, "START TRANSACTION");
    return db->in_transaction;
}

bool db_commit(struct db *db)
{
    assert(db->in_transaction);
    bool committed = db_run(db, "COMMIT");
    if (!committed)
        db_rollback(db);
    db->in_transaction = false;
    return committed;
}

void db_rollback(struct db *db)
{
    if (db->in_transaction && mysql_query(db->session.mysql, "ROLLBACK") != 0)
        db_disconnect(db);
    db->in_transaction = false;
}

struct db *db_new(const struct mysql_config *config)
{
    struct db *db = NEW(struct db, 1);
    db->config = config;
    mysql_thread_init();
    return db;
}

void db_free(struct db *db)
{
    db_disconnect(db);
    mysql_thread_end();
    free(db);
}

enum db_fault db_fault(const struct db *db)
{
    return db->fault;
}

bool db_was_slow(const struct db *db)
{
    return db->was_slow;
}

unsigned db_error_code(const struct db *db)
{
    return db->code;
}

const char *db_error(const struct db *db)
{
    return db->error.text;
}
