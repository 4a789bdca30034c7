/*
 * Is the MySQL server the primary? No other may fill the cache: it may lag, or have been left
 * behind by a switchover. Nor may we stamp changes there, which would break its replication. The
 * binlog feed writes nothing, so it can follow a replica whose binlog has what that applies.
 */
#pragma once

#include "db/db.h"
#include "shm/sync_state.h"

/* SQL that is true on a read-only server, even for a user whose rights let it write there. */
#define PRIMACY_IS_READ_ONLY "CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only"

struct primacy {
    uint64_t server;           /* a hash of what tells it from others */
    enum bypass_reason bypass; /* BYPASS_READ_ONLY, BYPASS_REPLICA, or none */
    enum replica replica;      /* none if there is trouble */
    bool has_source;           /* to replicate from, whether or not it does so now */
    bool is_hidden;            /* this user may not see whether it has one */
};

/* Start from all zeros. What was hidden is not asked for again while the server is the same. */
MUST_CHECK bool primacy_read(struct db *db, struct primacy *primacy);
