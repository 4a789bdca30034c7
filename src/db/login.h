/* Logging in to MySQL: over TLS as [mysql] asks, and never with the password in clear. */
#pragma once

#include "config/config.h"

#include <mysql.h>

/* Call login_start after mysql_library_init and before any thread starts. login_stop undoes it. */
void login_start(void);
void login_stop(void);

/*
 * Connects and logs in, blocking. `timeout`, in seconds, limits connecting and each later read or
 * write. On failure it returns false, `error` has the message, and `*code` is MySQL's error number
 * or 0. Whatever the result, the caller closes `*mysql`.
 */
MUST_CHECK bool login_connect(MYSQL **mysql, const struct mysql_config *config, unsigned timeout,
                              unsigned *code, struct error *error);
