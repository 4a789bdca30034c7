/* Trying a new configuration before a reload lets it serve. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

#include <sys/types.h>

/*
 * Reads the configuration file. The caller frees the result with config_free. Returns NULL with
 * `error` if the file is invalid, or changes listen, socket_mode or user, which need a restart.
 */
struct config *trial_load(const char *path, const struct server_config *running,
                          struct error *error);

/*
 * Forks a process that tests `config` against Redis, MySQL and each table, and returns its pid
 * without waiting. The caller reaps it. The process exits with 0 if the reload may go ahead.
 * Otherwise it leaves the reason in `error`, which must be in shared memory; a process that a
 * signal kills leaves no reason. If the fork fails, this returns -1 and sets `error`. `running` and
 * `health` are those of the serving workers.
 *
 * A reload may be what takes rows out of public view, so only a fault in the new file refuses it. A
 * locked table does not, and neither does a problem that the running configuration has too.
 */
pid_t trial_start(const struct config *config, const struct config *running,
                  const struct health *health, struct error *error);
