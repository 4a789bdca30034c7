/* The master: it owns the listener, forks and supervises. It has no threads and no connections. */
#pragma once

#include "config/config.h"
#include "server/account.h"

/* Serves until it is told to stop. A reload reads the same file again. False if it cannot start. */
MUST_CHECK bool master_run(struct config *config, const struct account *account,
                           struct error *error);
