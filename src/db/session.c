#include "db/session.h"

#include "base/buf.h"
#include "base/clock.h"
#include "db/login.h"
#include "entity/row.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <xxhash.h>

/*
 * The parts of the server's sql_mode that our sessions keep. They decide which values a row may
 * hold, so they should bind our writes too. The other modes would change how our SQL is parsed, or
 * what a SELECT returns.
 */
static const char *const kept_modes[] = {
    "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO", "NO_UNSIGNED_SUBTRACTION", "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",     "TIME_ROUND_FRACTIONAL",      "TIME_TRUNCATE_FRACTIONAL"};

uint64_t session_hash_server(struct span text)
{
    return XXH3_64bits(text.data, text.length) | 1;
}

/* Learns which server this is, and appends the modes to keep, each after a comma. */
static bool meet_server(struct session *session, struct buf *modes)
{
    MYSQL_RES *result = mysql_query(session->mysql, "SELECT VERSION(), @@sql_mode, " SESSION_SERVER
                                                    ", @@time_zone, @@global.time_zone LIMIT 1")
                            ? NULL
                            : mysql_store_result(session->mysql);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    if (row) {
        struct span version = span_of(row[0]);
        for (int part = 0; part < 3; part++) {
            session->version = 100 * session->version + (unsigned)strtoul(version.data, NULL, 10);
            span_cut(&version, '.');
        }
        session->is_mariadb = strstr(row[0], "MariaDB");
        session->server = session_hash_server(span_of(row[2]));
        snprintf(session->zone, sizeof session->zone, "%s", row[3]);
        if (strcmp(row[3], row[4]) == 0)
            snprintf(session->default_zone, sizeof session->default_zone, "@@global.time_zone");
        else
            snprintf(session->default_zone, sizeof session->default_zone, "'%s'", session->zone);
        for (size_t i = 0; i < COUNT_OF(kept_modes); i++)
            if (strstr(row[1], kept_modes[i]))
                buf_printf(modes, ",%s", kept_modes[i]);
    }
    mysql_free_result(result);
    return row;
}

/*
 * Sets the session's variables. The server's time limits are shorter than the client's, so that the
 * server gives up first. A statement that the client abandoned would otherwise keep its connection
 * on the server, and might still commit.
 */
static bool set_up(struct session *session, unsigned timeout, struct session_limits limits)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SET NAMES utf8mb4, autocommit = 1, completion_type = 0, "
                       "lc_messages = 'en_US', sql_big_selects = 1, sql_quote_show_create = 1, "
                       "sql_safe_updates = 0, sql_select_limit = 18446744073709551615, sql_mode = "
                       "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"));
    bool done = meet_server(session, &sql);
    bool is_mariadb = session->is_mariadb;
    unsigned lock_wait = MAX(timeout - 1, 1);
    buf_printf(&sql, "', innodb_lock_wait_timeout = %u, lock_wait_timeout = %u, %s = %u%s",
               lock_wait, limits.never_waits_for_tables ? !is_mariadb : lock_wait,
               is_mariadb ? "max_statement_time" : "max_execution_time",
               limits.statement_time ? (unsigned)limits.statement_time : timeout * 1000 - 200,
               is_mariadb ? " / 1000" : "");
    /* A GROUP_CONCAT that is cut short gives only a warning. At this length its row is refused. */
    buf_printf(&sql, ", group_concat_max_len = %d", ROW_MAX_BYTES + 8);
    /* MySQL fails a sort whose buffer cannot hold a row's JSON. It allocates only what it needs. */
    if (!is_mariadb)
        buf_add(&sql, SPAN(", sort_buffer_size = GREATEST(@@sort_buffer_size, 32 << 20)"));
    done = done && mysql_query(session->mysql, buf_text(&sql)) == 0;
    buf_free(&sql);
    return done;
}

bool session_open(struct session *session, const struct mysql_config *config,
                  struct session_limits limits, unsigned *code, struct error *error)
{
    unsigned timeout = (unsigned)howmany(config->timeout, SECOND);
    *session = (struct session){0};
    if (!login_connect(&session->mysql, config, timeout, code, error))
        return false;
    if (set_up(session, timeout, limits))
        return true;
    *code = mysql_errno(session->mysql);
    return failure(error, "%s", mysql_error(session->mysql));
}

int session_socket(const struct session *session)
{
#ifdef MARIADB_PACKAGE_VERSION
    return mysql_get_socket(session->mysql);
#else
    return session->mysql->net.fd;
#endif
}

/* The libraries' own ping would wait for the whole timeout. */
bool session_responds(const struct session *session, int64_t patience)
{
    struct pollfd socket = {session_socket(session), POLLIN, 0};
    if (mysql_send_query(session->mysql, "DO 0", strlen("DO 0")))
        return false;
    if (poll(&socket, 1, (int)patience) > 0)
        return mysql_read_query_result(session->mysql) == 0;
    shutdown(socket.fd, SHUT_RDWR); /* or closing TLS would wait for the server too */
    return false;
}
