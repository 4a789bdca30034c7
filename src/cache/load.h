/*
 * The one way by which a row gets from MySQL into Redis, for a miss, a rebuild or a warm-up:
 * take the lock, SELECT, and store only if the lock is still ours. It blocks.
 */
#pragma once

#include "cache/stores.h"
#include "db/select.h"
#include "entity/entry.h"

#define LOAD_MAX_IDS SELECT_MAX_IDS

struct load_plan {
    enum {
        LOAD_MISS,    /* content with any entry that answers */
        LOAD_REBUILD, /* content with an entry that has not expired */
        LOAD_REFRESH, /* content unless the id is hot, and its entry is about to expire */
        LOAD_AUDIT,   /* selects only where there is an entry that answers */
        LOAD_PIN,     /* always selects, and makes the id hot with no Redis TTL */
    } purpose;
    int64_t life; /* the logical life of a hot entry, or 0 for a jittered hot_ttl */
};

enum load_result {
    LOAD_FAILED,    /* see stores->error */
    LOAD_TOO_LARGE, /* the row is over ROW_MAX_BYTES */
    LOAD_LOCKED,    /* someone else is loading it */
    LOAD_NEEDLESS,  /* there is no entry to refresh or to audit */
    /* With the results below, `entry` answers. */
    LOAD_FOUND, /* someone else had just stored it */
    LOAD_STORED,
    LOAD_UNSTORED, /* selected with no lock, or Redis failed */
    LOAD_REFUSED,  /* a write or the lock's expiry came between: it must not be cached anywhere */
};

struct load {
    int64_t id;
    bool bypasses_redis; /* just SELECT */
    enum load_result result;
    struct entry entry; /* the caller frees its row */
};

/* Loads up to LOAD_MAX_IDS ids with one SELECT. False if Redis or MySQL failed on the way. */
bool load_rows(struct stores *stores, struct entity *entity, struct load_plan plan,
               struct load *loads, size_t count);

/* The three steps of load_rows, for the audit, which has its own work to do between them. */
struct attempt {
    struct stores *stores;
    struct entity *entity;
    struct load_plan plan;
    struct load *loads;
    size_t count;

    char token[33];
    struct load_step {
        bool needs_row;
        bool holds_lock;
        bool is_storing;
        size_t place; /* of its reply in the Redis batch */
    } steps[LOAD_MAX_IDS];
};

/* Takes each lock, and looks at the entry again, since someone may just have filled it. */
bool load_lock(struct attempt *attempt);

/* One SELECT. It comes after the locks, so any write that it misses will destroy them. */
bool load_select(struct attempt *attempt);

/* Stores each LOAD_UNSTORED, which also unlocks, and releases the other locks. */
bool load_store(struct attempt *attempt);
