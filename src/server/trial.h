/* Trying a new configuration before a reload lets it serve. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

#include <sys/types.h>

#define TRIAL_REFUSED "the reload is refused, and nothing has changed: %s"

/* Reads the file. NULL, with the reason logged, if it is bad or changes what only a restart can. */
struct config *trial_load(const char *path, const struct server_config *running);

/*
 * Forks a process that tries Redis, MySQL and each table, logs what is wrong, and exits with 0 if
 * nothing is. A backend that is away already may stay so. Returns its pid, or -1.
 */
pid_t trial_start(const struct config *config, const struct config *running,
                  const struct health *health);
