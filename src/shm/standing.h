/* How far a crew's keeper has followed one entity, and whether its cached rows may be used. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define STANDING_MAX_PRIMARIES 255
#define STANDING_NEVER (INT64_MIN / 2)

/* The life of a local copy, whatever max_age is, while the feed is this far behind. In ms. */
#define STANDING_UNVOUCHED_LIFE 1000

/* Why an entity is read from MySQL. */
enum trouble {
    TROUBLE_NONE,
    /* The log cannot vouch for it. The keeper sets these. */
    TROUBLE_READ_ONLY,
    TROUBLE_REPLICA,
    TROUBLE_OLD_FORMAT,
    TROUBLE_NEW_FORMAT,
    TROUBLE_TABLE,
    TROUBLE_NO_LOG,
    TROUBLE_NO_HEAD,
    TROUBLE_TRIGGERS,
    TROUBLE_HIDDEN_TRIGGERS,
    TROUBLE_LIST_TRIGGERS,
    TROUBLE_ENGINE,
    TROUBLE_BINLOG,
    TROUBLE_BINLOG_TABLE,
    TROUBLE_BACKLOG,
    /* health_trouble works these out. */
    TROUBLE_LAG,
    TROUBLE_OTHER_DATABASE,
    TROUBLE_OTHER_BASIS,
    TROUBLE_RECOVERY,
};

/* With feed = binlog, the server may be a replica that logs its own updates. It takes no writes. */
enum replica {
    REPLICA_NONE,
    REPLICA_CURRENT,
    REPLICA_BEHIND
};

#define REPLICA_IS_BEHIND                                                                          \
    "the replica has stopped, or is not known to be within max_lag of its source, so every "       \
    "answer says that it may be stale (if it is the primary, run RESET REPLICA ALL or set "        \
    "is_primary = on)"

/* What the keeper last found on one primary. */
enum service {
    SERVICE_OFF, /* it did not answer, or its checkpoint vouches for nothing yet */
    SERVICE_ON,
    SERVICE_OTHER_DATABASE, /* holds the lease */
    SERVICE_OTHER_BASIS,
};

struct standing {
    _Atomic uint64_t origin;      /* see struct basis; 0 until it is known */
    _Atomic int64_t position;     /* in the log. It moves before the generations do. */
    _Atomic int64_t followed_at;  /* what had committed by then is at or below `position` */
    _Atomic int64_t recorded_at;  /* no later than that, and no trigger had been lost unnoticed */
    _Atomic int64_t written_at;   /* about when this crew last revoked a write of its own */
    _Atomic int64_t described_at; /* the shared description was right then */
    _Atomic uint64_t generation;  /* counts as part of each id's */
    _Atomic enum trouble trouble;
    atomic_bool has_triggers; /* that record each write */
    _Atomic size_t row_bytes; /* about the largest of the last rows, or 0 before the first */
    _Atomic enum service services[STANDING_MAX_PRIMARIES];
};

/* The cause of a trouble and its cure, to follow "tea is read from MySQL: ". */
const char *standing_explain(enum trouble trouble);
