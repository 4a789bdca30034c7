/*
 * Keepers renew a lease for each entity on each primary. It names their database and their basis,
 * and a keeper that finds another's leaves that entity's keys alone. These block.
 */
#pragma once

#include "cache/backends.h"
#include "cache/checkpoint.h"

#define LEASE_TTL 5000

/* Appends a lease's text. `server` is from struct signs. */
void lease_write(struct buf *out, const struct entity *entity, struct schema_version version,
                 uint64_t server);

/* Adds lease.lua to the batch, and returns its place. */
size_t lease_queue(struct redis *redis, struct redis_line line, const struct entity *entity,
                   const char *mine, bool claims);

/* Has a new value whenever the entity is purged with feed = binlog, which cannot log that. */
struct key lease_purge_key(struct redis *redis, const struct entity *entity, size_t primary);

/* What a lease that was found means to the keeper whose own is `mine`. */
enum service lease_judge(struct span found, struct span mine);

/*
 * Fails, naming `prefix`, if a running node uses an entity's keys for another database. It waits to
 * see whether such a lease is renewed. `server` is 0 to compare only names. `excused` may be NULL.
 */
MUST_CHECK bool lease_check(const struct config *config, uint64_t server, const char *excused,
                            struct error *error);
