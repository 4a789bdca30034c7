/*
 * Opens a MySQL connection, and sets it up so that server-wide settings do not alter our
 * statements.
 */
#pragma once

#include "config/config.h"

#include <mysql.h>

/* An SQL expression that identifies a server. */
#define SESSION_SERVER "CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir)"

#define SESSION_ZONE_SIZE 80

struct session {
    MYSQL *mysql;
    uint64_t server; /* from session_hash_server */
    /* The next two come from VERSION(), because the greeting may be a proxy's. */
    bool is_mariadb;
    unsigned version;                         /* 80022 for 8.0.22 */
    char zone[SESSION_ZONE_SIZE];             /* the session's current time_zone */
    char default_zone[SESSION_ZONE_SIZE + 2]; /* see db_default_zone */
};

/* See db_never_wait_for_tables and db_limit_statements. All zeros means neither. */
struct session_limits {
    bool never_waits_for_tables;
    int64_t statement_time;
};

/*
 * Connects, logs in and sets up the session, blocking. On failure it returns false, `error` says
 * what to fix, and `*code` is MySQL's error number or 0. Whatever the result, the caller closes
 * `session->mysql`.
 */
MUST_CHECK bool session_open(struct session *session, const struct mysql_config *config,
                             struct session_limits limits, unsigned *code, struct error *error);

/* Returns the connection's socket, which the client library still owns. */
int session_socket(const struct session *session);

/*
 * Pings the server, and waits up to `patience` ms. After false, the connection can only be closed.
 */
bool session_responds(const struct session *session, int64_t patience);

/* Hashes `text`, the value of SESSION_SERVER. The result is never 0. */
uint64_t session_hash_server(struct span text);
