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

/* A replica of more sources than this counts as behind. */
#define PRIMACY_MAX_SOURCES 64

struct primacy {
    uint64_t server;           /* a hash that identifies the server; see SESSION_SERVER */
    enum bypass_reason bypass; /* BYPASS_READ_ONLY, BYPASS_REPLICA, or none */
    enum replica replica; /* the state of a replica that is followed; none if `bypass` is set */
    bool has_source;      /* replication is configured, whether or not it is running */
    bool is_hidden;       /* this user may not see the replication status */

    /* The rest is only for a replica that is followed. Times are by clock_steady. */
    bool hides_heartbeats; /* this user may not see them */
    bool lacks_heartbeats; /* some source sends none, or too few to confirm a link within max_lag */
    int64_t read_at;
    struct reception {
        uint64_t progress; /* a hash of how much has come from a source, heartbeats included */
        int64_t heard_at;  /* something has come since this time; or SYNC_NEVER */
    } receptions[PRIMACY_MAX_SOURCES];
};

/*
 * How often a followed replica has to be read, in ms: a fifth of max_lag, from 200 ms to 1 s. It is
 * also the heartbeat period to advise.
 */
int64_t primacy_period(const struct mysql_config *config);

/*
 * Updates `primacy`, which is all zeros before the first call. Once the replication status has been
 * denied, it is not asked for again while the server stays the same, unless the server is followed
 * as a replica. It blocks. If MySQL fails, it returns false and leaves `primacy` unchanged.
 *
 * A replica is current only if it has been seen to hear from each source. So the first call for a
 * replica waits for that, for up to two periods. Only FEED_BINLOG follows a replica.
 */
MUST_CHECK bool primacy_read(struct db *db, enum feed_kind feed, struct primacy *primacy);
