/*
 * Finds out whether the MySQL server is the primary. Another server must not fill the cache,
 * because it may lag or have been left behind by a switchover. Stamping changes there would also
 * break its replication. The binlog feed is the exception: it writes nothing, so it can follow a
 * replica that logs the changes it applies.
 */
#pragma once

#include "db/db.h"
#include "shm/sync_state.h"

/* SQL that is true on a read-only server, even for a user whose privileges allow writes there. */
#define PRIMACY_IS_READ_ONLY "CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only"

struct primacy {
    uint64_t server;           /* a hash that identifies the server; see SESSION_SERVER */
    enum bypass_reason bypass; /* BYPASS_READ_ONLY, BYPASS_REPLICA, or none */
    enum replica replica; /* the state of a replica that is followed; none if `bypass` is set */
    bool has_source;      /* replication is configured, whether or not it is running */
    bool is_hidden;       /* this user may not see the replication status */
};

/*
 * Updates `primacy`, which is all zeros before the first call. Once the replication status has been
 * denied, it is not asked for again while the server stays the same, unless the server is followed
 * as a replica. It blocks. If MySQL fails, it returns false and leaves `primacy` unchanged.
 */
MUST_CHECK bool primacy_read(struct db *db, enum feed_kind feed, struct primacy *primacy);
