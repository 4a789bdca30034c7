/* The master: it owns the listener, forks and supervises. It has no threads and no connections. */
#pragma once

#include "config/config.h"
#include "server/account.h"

/*
 * Opens the listener, switches to `account`, and supervises the keeper and the workers. Returns
 * true when a signal has stopped the node and every child has exited, or false with `error` if the
 * node cannot start. The caller keeps ownership of `config`. It leaves signals blocked
 * (signals_block), and raises the process's limit on open files to the hard limit.
 *
 * TERM and QUIT drain the workers, and INT kills them. HUP reloads the file at `config->path`; if
 * the reload is refused, the old configuration goes on serving.
 */
MUST_CHECK bool master_run(struct config *config, const struct account *account,
                           struct error *error);
