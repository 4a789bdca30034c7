/* Opens a MySQL connection, and sets it up so that no server-wide setting changes what ours do. */
#pragma once

#include "config/config.h"

#include <mysql.h>

/* Selects what tells a server from others. */
#define SESSION_SERVER "CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir)"

#define SESSION_ZONE_SIZE 80

struct session {
    MYSQL *mysql;
    uint64_t server; /* from session_hash_server */
    /* As the server itself says. The greeting may be a proxy's, with a version of its own. */
    bool is_mariadb;
    unsigned version;                         /* 80022 for 8.0.22 */
    char zone[SESSION_ZONE_SIZE];             /* its time_zone now */
    char default_zone[SESSION_ZONE_SIZE + 2]; /* see db_default_zone */
};

/*
 * On failure `*code` is MySQL's error, or 0, and `error` says what to mend. Either way, the caller
 * closes `session->mysql`.
 */
MUST_CHECK bool session_open(struct session *session, const struct mysql_config *config,
                             bool never_waits_for_tables, unsigned *code, struct error *error);

int session_socket(const struct session *session);

/* Does the server answer within `patience`? If not, the connection can only be closed. */
bool session_responds(const struct session *session, int64_t patience);

/* Never 0. `text` is the value of SESSION_SERVER. */
uint64_t session_hash_server(struct span text);
