#include "db/db.h"

#include "base/clock.h"
#include "db/result.h"
#include "shm/counters.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <stdio.h>

#define STATEMENTS_KEPT 32

/* Error codes that only one of the two servers' headers has, or that they spell differently. */
#define NO_SUCH_INDEX 1176
#define MARIADB_CONNECTION_KILLED 1927
#define MARIADB_STATEMENT_TIMEOUT 1969
#define MARIADB_CHECK_FAILED 4025
#define ORACLE_STATEMENT_TIMEOUT 3024
#define ORACLE_BAD_JSON 3140
#define ORACLE_CHECK_FAILED 3819
#define ORACLE_IDLE_TIMEOUT 4031

struct prepared {
    char *sql;
    MYSQL_STMT *handle;
    uint64_t last_use;
};

struct db {
    const struct mysql_config *config;
    MYSQL *mysql;
    bool in_transaction;
    bool reads_uncommitted;
    bool never_waits_for_tables;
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
}

void db_library_stop(void)
{
    mysql_library_end();
}

static enum db_fault classify(unsigned code)
{
    switch (code) {
    case ER_SERVER_SHUTDOWN:
    case MARIADB_CONNECTION_KILLED:
    case ORACLE_IDLE_TIMEOUT:
        return DB_AWAY;
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case MARIADB_STATEMENT_TIMEOUT:
    case ORACLE_STATEMENT_TIMEOUT:
        return DB_BUSY;
    case ER_NO_SUCH_TABLE:
        return DB_NO_TABLE;
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
        return DB_DENIED;
    case ER_BAD_FIELD_ERROR:
    case NO_SUCH_INDEX:
        return DB_ALTERED;
    case ER_DUP_ENTRY:
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_ROW_IS_REFERENCED:
    case ER_NO_REFERENCED_ROW:
        return DB_CONFLICT;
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
    case ORACLE_BAD_JSON:
    case ORACLE_CHECK_FAILED:
        return DB_BAD_VALUE;
    default:
        return !code || (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) ? DB_AWAY : DB_OTHER;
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

static void disconnect(struct db *db)
{
    /* The connection is closed before its statements, so that closing those sends nothing. */
    if (db->mysql)
        mysql_close(db->mysql);
    db->mysql = NULL;
    db->in_transaction = false;
    for (size_t i = 0; i < STATEMENTS_KEPT; i++)
        forget(&db->prepared[i]);
}

const struct mysql_config *db_config(const struct db *db)
{
    return db->config;
}

void db_never_wait_for_tables(struct db *db)
{
    db->never_waits_for_tables = true;
}

bool db_is_mariadb(const struct db *db)
{
    return db->mysql && strstr(mysql_get_server_info(db->mysql), "MariaDB");
}

static bool set_isolation(struct db *db, bool reads_uncommitted)
{
    counter_add(COUNT_QUERIES, 1);
    if (mysql_query(db->mysql, reads_uncommitted
                                   ? "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"
                                   : "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        return record_error(db, mysql_errno(db->mysql), mysql_error(db->mysql));
    db->reads_uncommitted = reads_uncommitted;
    return true;
}

/*
 * The server has to give up before we do. A statement that we abandon would otherwise keep its
 * connection there, and might still commit.
 */
static bool set_up_session(struct db *db, unsigned timeout)
{
    char sql[512];
    unsigned lock_wait = MAX(timeout - 1, 1);
    unsigned table_wait = db->never_waits_for_tables ? !db_is_mariadb(db) : lock_wait;
    unsigned limit = timeout * 1000 - 200;
    snprintf(sql, sizeof sql,
             "SET NAMES utf8mb4, autocommit = 1, "
             "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', "
             "innodb_lock_wait_timeout = %u, lock_wait_timeout = %u, %s = %u%s",
             lock_wait, table_wait, db_is_mariadb(db) ? "max_statement_time" : "max_execution_time",
             limit, db_is_mariadb(db) ? " / 1000" : "");
    /* A load must not see uncommitted rows, whatever the server's default isolation is. */
    return mysql_query(db->mysql, sql) == 0 && set_isolation(db, false);
}

/* Both libraries fall back to plain text unless they are also told to verify. */
static void set_up_tls(MYSQL *mysql, const char *authority)
{
#ifdef MARIADB_PACKAGE_VERSION
    if (authority) {
        mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){true});
        mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){true});
    }
#else
    unsigned mode = authority ? SSL_MODE_VERIFY_IDENTITY : SSL_MODE_PREFERRED;
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &mode);
    /* What caching_sha2_password needs from a server that has no TLS. */
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
#endif
    if (authority)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, authority);
}

static bool connect_now(struct db *db)
{
    const struct mysql_config *config = db->config;
    const struct address *address = &config->address;
    unsigned timeout = (unsigned)howmany(config->timeout, SECOND);
    unsigned protocol = address->port ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
    db->mysql = must_have(mysql_init(NULL));
    mysql_options(db->mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(db->mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout);
    mysql_options(db->mysql, MYSQL_OPT_READ_TIMEOUT, &timeout);
    mysql_options(db->mysql, MYSQL_OPT_WRITE_TIMEOUT, &timeout);
    mysql_options(db->mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(db->mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set_up_tls(db->mysql, config->tls_ca);
    if (mysql_real_connect(db->mysql, address->port ? address->host : NULL, config->user,
                           config->password ? config->password : "", config->database,
                           (unsigned)address->port, address->port ? NULL : address->host,
                           CLIENT_FOUND_ROWS) &&
        set_up_session(db, timeout))
        return true;
    record_error(db, mysql_errno(db->mysql), mysql_error(db->mysql));
    bool is_crowded = db->code == ER_CON_COUNT_ERROR || db->code == ER_TOO_MANY_USER_CONNECTIONS ||
                      db->code == ER_USER_LIMIT_REACHED;
    db->fault = is_crowded ? DB_CROWDED : DB_AWAY;
    disconnect(db);
    return false;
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
    chosen->handle = must_have(mysql_stmt_init(db->mysql));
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
    static const enum enum_field_types types[] = {[DB_INTEGER] = MYSQL_TYPE_LONGLONG,
                                                  [DB_REAL] = MYSQL_TYPE_DOUBLE,
                                                  [DB_TEXT] = MYSQL_TYPE_STRING,
                                                  [DB_BYTES] = MYSQL_TYPE_BLOB};
    MYSQL_BIND *binds = NEW(MYSQL_BIND, statement->value_count);
    for (size_t i = 0; i < statement->value_count; i++) {
        const struct db_value *value = &statement->values[i];
        binds[i].buffer_type = types[value->type];
        binds[i].buffer = value->type == DB_INTEGER || value->type == DB_REAL
                              ? (void *)&value->integer
                              : (void *)value->text.data;
        binds[i].buffer_length = value->text.length;
    }
    return binds;
}

/* Runs the statement once. Sets `answered` if the server answered, which rules out a second try. */
static bool try_prepared(struct db *db, struct db_statement *statement, bool *answered)
{
    struct prepared *prepared = prepare(db, statement->sql);
    if (!prepared)
        return false;
    prepared->last_use = ++db->uses;
    MYSQL_STMT *handle = prepared->handle;
    assert(mysql_stmt_param_count(handle) == statement->value_count);
    MYSQL_BIND *binds = bind_values(statement);
    *answered = !mysql_stmt_bind_param(handle, binds) && !mysql_stmt_execute(handle);
    free(binds);
    if (!*answered || !result_read(handle, statement)) {
        /* MariaDB's library leaves an error that comes in place of a row with the connection. */
        if (!mysql_stmt_errno(handle))
            return record_error(db, mysql_errno(db->mysql), mysql_error(db->mysql));
        return record_error(db, mysql_stmt_errno(handle), mysql_stmt_error(handle));
    }
    statement->matched = mysql_stmt_affected_rows(handle);
    statement->insert_id = mysql_stmt_insert_id(handle);
    return true;
}

static bool try_text(struct db *db, struct db_statement *statement, bool *answered)
{
    *answered = mysql_query(db->mysql, statement->sql) == 0;
    MYSQL_RES *result = *answered ? mysql_store_result(db->mysql) : NULL;
    if (mysql_errno(db->mysql))
        return record_error(db, mysql_errno(db->mysql), mysql_error(db->mysql));
    statement->matched = mysql_affected_rows(db->mysql);
    if (result && statement->on_row)
        result_read_text(result, statement);
    mysql_free_result(result);
    return true;
}

/*
 * A kept connection that fails at once was closed while idle, or by a restart, and deserves one
 * more try. So whatever runs outside a transaction has to be safe to repeat.
 */
static bool attempt(struct db *db, struct db_statement *statement,
                    bool (*try)(struct db *, struct db_statement *, bool *))
{
    for (;;) {
        bool may_repeat = db->mysql && !db->in_transaction;
        bool answered = false;
        int64_t started = clock_steady();
        db_forget_fault(db);
        counter_add(COUNT_QUERIES, 1);
        if ((db->mysql || connect_now(db)) &&
            (db->reads_uncommitted == statement->reads_uncommitted ||
             set_isolation(db, statement->reads_uncommitted)) &&
            try(db, statement, &answered))
            return true;
        if (db->fault != DB_AWAY)
            return false;
        disconnect(db);
        if (!may_repeat || answered || clock_steady() - started > db->config->timeout / 2)
            return false;
    }
}

bool db_execute(struct db *db, struct db_statement *statement)
{
    return attempt(db, statement, try_prepared);
}

bool db_query(struct db *db, struct db_statement *statement)
{
    return attempt(db, statement, try_text);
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
    if (db->in_transaction && mysql_query(db->mysql, "ROLLBACK") != 0)
        disconnect(db);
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
    disconnect(db);
    mysql_thread_end();
    free(db);
}

enum db_fault db_fault(const struct db *db)
{
    return db->fault;
}

unsigned db_error_code(const struct db *db)
{
    return db->code;
}

const char *db_error(const struct db *db)
{
    return db->error.text;
}
