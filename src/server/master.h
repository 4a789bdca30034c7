/* The master: it owns the listener, forks and supervises. It has no threads and no connections. */
#pragma once

#include "config/config.h"
#include "server/account.h"

/* Serves until it is told to stop. A reload reads `config_path` again. False if it could not start.
 */
MUST_CHECK bool master_run(struct config *config, const char *config_path,
                           const struct account *account, struct error *error);
