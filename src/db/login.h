/* Logging in to MySQL: over TLS as [mysql] asks, and never with the password in clear. */
#pragma once

#include "config/config.h"

#include <mysql.h>

/* A process calls the first after mysql_library_init, and before it starts threads. */
void login_start(void);
void login_stop(void);

/*
 * Connects, with timeouts of `timeout` seconds. On failure `*code` is MySQL's error, or 0. Either
 * way the caller closes `*mysql`.
 */
MUST_CHECK bool login_connect(MYSQL **mysql, const struct mysql_config *config, unsigned timeout,
                              unsigned *code, struct error *error);
