/*
 * A lease is the Redis key that says whose entries an entity's keys hold, and which of them count.
 * Each primary has one for each entity, and a read fetches it with the entry.
 *
 * The lease has the entity's epoch, a random number. A load notes the epoch before its SELECT and
 * stores it in the entry, and an entry of another epoch is a miss. So a flush is one write, however
 * many entries there are. A counter would not do, because it repeats after a restore of Redis.
 *
 * A lease has no TTL, and is not renewed. Instead each scope (cache/checkpoint.h) has a heartbeat,
 * and a lease whose holder's heartbeat has expired is free.
 */
#pragma once

#include "entity/entity.h"
#include "entity/entry.h"
#include "redis/keys.h"
#include "redis/redis.h"

#define LEASE_TTL 5000 /* of a heartbeat, in ms */

/* The bits of a table hash that identify the database. A command knows only these bits. */
#define LEASE_DATABASE_BITS UINT64_C(0xFFFFFFFF00000000)

/* The schema that entries are built from. */
struct schema_version {
    uint64_t output_hash; /* of the published columns, the time zone and the dialect */
    uint64_t table_hash;  /* the database's bits, and a hash of the table's fingerprint */
};

/* All zeros stands for a missing lease. */
struct lease {
    struct epoch epoch;
    /*
     * About when the entity was last purged or warmed, in ms by the wall clock; it only grows. When
     * it does, each node drops its local copies. When it goes back, a snapshot has undone a purge,
     * and the nodes that remember the purge flush the entity again.
     */
    int64_t purged_at;
    /* The holder. Both are zeros if only a command has used the keys. */
    struct schema_version version;
    uint64_t scope;
};

struct key lease_key(const struct entity_config *entity, const struct topology *topology,
                     size_t primary);

/*
 * A lease's text is "epoch needs_scan purged_at output_hash table_hash scope". lease_read returns
 * false, with `lease` all zeros, for any other text. lease_write appends.
 */
bool lease_read(struct lease *lease, struct span text);
void lease_write(const struct lease *lease, struct buf *out);

/* Flushes the entity, once the lease is written to Redis. */
void lease_renew_epoch(struct lease *lease, const struct entity_config *entity);

/* Returns the database's bits of a table hash. `server` is from struct primacy. */
uint64_t lease_database_bits(uint64_t server, const struct mysql_config *mysql);

/* A scope's heartbeat has the text "server database". */
struct key lease_heartbeat_key(const struct redis_config *config, const struct topology *topology,
                               size_t primary, uint64_t scope);
