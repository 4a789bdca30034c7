/*
 * A lease is the Redis key by which one database holds an entity's keys. Keepers renew one for each
 * entity on each primary. It names their database and their schema version, and a keeper that finds
 * a different lease leaves that entity's keys alone.
 */
#pragma once

#include "cache/backends.h"
#include "cache/checkpoint.h"

#define LEASE_TTL 5000 /* ms */

/*
 * Appends a lease's text, "output_hash table_hash|server database". `server` identifies the MySQL
 * server, as in struct primacy.
 */
void lease_write(struct buf *out, const struct entity *entity, struct schema_version version,
                 uint64_t server);

/*
 * Queues lease.lua, and returns the place of its reply in the batch; the caller runs redis_wait.
 * The script takes the lease if it is free, and renews it if it equals `mine`. With `claims`, it
 * also takes over a lease that the same database holds for another schema version. With an empty
 * `mine` it only reads. The reply is [lease, checkpoint, purge token], with "" for a missing key.
 */
size_t lease_queue(struct redis *redis, struct redis_line line, const struct entity *entity,
                   const char *mine, bool claims);

/*
 * Returns the key of the entity's purge token on `primary`. With feed = binlog a purge cannot be
 * written to the log, so each purge changes this token instead.
 */
struct key lease_purge_key(struct redis *redis, const struct entity *entity, size_t primary);

/*
 * Compares the lease `found` in Redis with the keeper's own. Returns SERVICE_ON if they are equal,
 * SERVICE_OTHER_SCHEMA if only the schema version differs, and otherwise SERVICE_OTHER_DATABASE.
 */
enum service lease_judge(struct span found, struct span mine);

/*
 * Returns false if a running node uses an entity's keys for another database; `error` then advises
 * a separate `prefix`. Returns true otherwise, including when Redis is down.
 *
 * It blocks, on a connection of its own. If it finds another database's lease, it waits up to
 * LEASE_TTL to see whether that lease is renewed or expires. With a `server` of 0, only the
 * databases' names are compared. A lease of the database named `excused`, which may be NULL, is
 * ignored.
 */
MUST_CHECK bool lease_check(const struct config *config, uint64_t server, const char *excused,
                            struct error *error);
