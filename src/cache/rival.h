/* Keeps a node or a command from using the Redis keys of another database. */
#pragma once

#include "config/config.h"

/*
 * Returns false if a running node uses an entity's keys for another database; `error` then advises
 * a separate `prefix`. Returns true otherwise, including when Redis is down.
 *
 * It blocks, on a connection of its own. If it finds another database's heartbeat, it waits up to
 * LEASE_TTL to see whether that is renewed or expires. With a `server` of 0, only the databases'
 * names are compared. A lease of the database named `excused`, which may be NULL, is ignored.
 */
MUST_CHECK bool rival_check(const struct config *config, uint64_t server, const char *excused,
                            struct error *error);
