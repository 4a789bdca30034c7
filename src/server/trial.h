/* Trying a new configuration before a reload lets it serve. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

#include <sys/types.h>

/* Reads the file. NULL if it is bad, or changes what only a restart can. */
struct config *trial_load(const char *path, const struct server_config *running,
                          struct error *error);

/*
 * Forks a process that tries Redis, MySQL and each table, and exits with 0 unless the new file is
 * at fault. It then leaves the reason in `error`, which has to be shared memory. Returns its pid,
 * or -1 with the reason there too.
 *
 * A reload may be what takes rows out of public view, so only a fault of the file refuses it. A
 * locked table does not, and neither does trouble that the running file meets just the same.
 */
pid_t trial_start(const struct config *config, const struct config *running,
                  const struct health *health, struct error *error);
