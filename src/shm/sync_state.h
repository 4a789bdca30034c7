/*
 * An entity's sync state: how far the keeper of a worker generation has followed the entity's
 * changes, and whether its cached rows may be used. Times are from clock_steady().
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define SYNC_MAX_PRIMARIES 255
#define SYNC_NEVER (INT64_MIN / 2)

/* How long POST /admin/api/sync waits, in ms. */
#define SYNC_TIMEOUT 10000

/*
 * How long a local copy lasts after it was fetched or the feed last confirmed it as current,
 * whichever is later, even if max_age is longer. In ms.
 */
#define SYNC_UNCONFIRMED_TTL 1000

/* Why reads of an entity bypass the cache and go to MySQL. */
enum bypass_reason {
    BYPASS_NONE,
    /* The log cannot confirm the entity as current. The keeper stores these in `bypass`. */
    BYPASS_READ_ONLY,
    BYPASS_REPLICA,
    BYPASS_OLD_FORMAT,
    BYPASS_NEW_FORMAT,
    BYPASS_TABLE,
    BYPASS_NO_LOG,
    BYPASS_NO_HEAD,
    BYPASS_TRIGGERS,
    BYPASS_HIDDEN_TRIGGERS,
    BYPASS_LIST_TRIGGERS,
    BYPASS_ENGINE,
    BYPASS_BINLOG,
    BYPASS_BINLOG_TABLE,
    BYPASS_BACKLOG,
    /* These are never stored. health_bypass_reason computes them. */
    BYPASS_LAG,
    BYPASS_OTHER_DATABASE,
    BYPASS_OTHER_SCHEMA,
    BYPASS_RECOVERY,
};

/* With feed = binlog, the server may be a replica that logs its own updates. It takes no writes. */
enum replica {
    REPLICA_NONE,
    REPLICA_CURRENT,
    REPLICA_BEHIND
};

#define REPLICA_IS_BEHIND                                                                          \
    "the replica has stopped, or is not known to be within max_lag of its source, so every "       \
    "response says that it may be stale (if it is the primary, run RESET REPLICA ALL or set "      \
    "is_primary = on)"

/* Whether one Redis primary may serve an entity, as the keeper last found. */
enum service {
    SERVICE_OFF, /* it did not reply, or its checkpoint confirms nothing as current yet */
    SERVICE_ON,
    SERVICE_OTHER_DATABASE, /* another database holds the lease */
    SERVICE_OTHER_SCHEMA,   /* this database holds the lease, with another schema version */
};

struct sync_state {
    /* See struct schema_version in cache/checkpoint.h. 0 until it is known. */
    _Atomic uint64_t table_hash;
    /*
     * How far this node has followed the log. The keeper moves the position before the generations,
     * so a reader that sees a new generation also rejects a checkpoint from before the change.
     */
    _Atomic int64_t position;
    /* Every change that had committed by this time is at or below `position`. */
    _Atomic int64_t followed_at;
    /* At most `followed_at`. Up to this time, no trigger can have been lost unnoticed either. */
    _Atomic int64_t recorded_at;
    /* About when this worker generation last invalidated an id for a write of its own. */
    _Atomic int64_t written_at;
    _Atomic int64_t described_at; /* when the shared description was last known to be right */
    _Atomic uint64_t generation;  /* added to the generation of each of the entity's ids */
    _Atomic enum bypass_reason bypass;
    atomic_bool has_triggers; /* triggers record each write to the table */
    _Atomic size_t row_bytes; /* about the size of the largest recent row, or 0 for the default */
    _Atomic enum service services[SYNC_MAX_PRIMARIES];
};

/*
 * Returns static text that gives the cause and the fix. The text for BYPASS_NONE is empty. The
 * others are worded to follow "tea is read from MySQL:".
 */
const char *bypass_explain(enum bypass_reason bypass);
