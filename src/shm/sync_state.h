/* How far a crew's keeper has followed one entity, and whether its cached rows may be used. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define SYNC_MAX_PRIMARIES 255
#define SYNC_NEVER (INT64_MIN / 2)

/* How long POST /admin/api/sync waits, in ms. */
#define SYNC_TIMEOUT 10000

/* The life of a local copy, whatever max_age is, while the feed is this far behind. In ms. */
#define SYNC_UNCONFIRMED_TTL 1000

/* Why an entity is read from MySQL. */
enum bypass_reason {
    BYPASS_NONE,
    /* The log cannot vouch for it. The keeper sets these. */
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
    /* health_bypass_reason works these out. */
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

/* What the keeper last found on one primary. */
enum service {
    SERVICE_OFF, /* it did not answer, or its checkpoint vouches for nothing yet */
    SERVICE_ON,
    SERVICE_OTHER_DATABASE, /* holds the lease */
    SERVICE_OTHER_SCHEMA,
};

struct sync_state {
    _Atomic uint64_t table_hash;  /* see struct basis; 0 until it is known */
    _Atomic int64_t position;     /* in the log. It moves before the generations do. */
    _Atomic int64_t followed_at;  /* what had committed by then is at or below `position` */
    _Atomic int64_t recorded_at;  /* no later than that, and no trigger had been lost unnoticed */
    _Atomic int64_t written_at;   /* about when this crew last revoked a write of its own */
    _Atomic int64_t described_at; /* the shared description was right then */
    _Atomic uint64_t generation;  /* counts as part of each id's */
    _Atomic enum bypass_reason bypass;
    atomic_bool has_triggers; /* that record each write */
    _Atomic size_t row_bytes; /* about the largest of the last rows, or 0 before the first */
    _Atomic enum service services[SYNC_MAX_PRIMARIES];
};

/* The cause of a trouble and its cure, to follow "tea is read from MySQL: ". */
const char *bypass_explain(enum bypass_reason bypass);
