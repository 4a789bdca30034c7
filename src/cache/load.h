/*
 * The one way by which a row gets from MySQL into Redis, for a miss, a rebuild or a pin: take the
 * lock, SELECT, and store only if the lock is still ours. These block.
 */
#pragma once

#include "cache/backends.h"
#include "cache/fetch.h"
#include "db/select.h"
#include "entity/entry.h"

#define LOAD_MAX_IDS SELECT_MAX_IDS

enum load_result {
    LOAD_PENDING,   /* it has yet to be selected */
    LOAD_LEFT_OUT,  /* the batch had no room for its bytes; only a miss ends so */
    LOAD_FOREIGN,   /* Redis holds the entity on another basis; a miss does not end so */
    LOAD_TIMED_OUT, /* a miss reached its deadline before a thread took it */
    LOAD_FAILED,    /* a backend failed; see backends->error */
    LOAD_TOO_LARGE, /* the row is over ROW_MAX_BYTES */
    LOAD_LOCKED,    /* someone else is loading it */
    LOAD_NEEDLESS,  /* there is nothing to refresh or to repair */
    /* With the results below, `entry` answers. Only a miss and the audit keep its row. */
    LOAD_FOUND, /* someone else had just stored it */
    LOAD_STORED,
    LOAD_UNSTORED, /* selected with no lock, or Redis failed */
    LOAD_REFUSED,  /* a write or the lock's expiry came between: it must not be cached anywhere */
};

struct load {
    const char *id;      /* the caller's */
    bool bypasses_redis; /* just SELECT */
    enum load_result result;
    struct entry entry;

    struct load_batch *batch;
    struct fetch fetch;
    bool holds_lock;
    bool is_locked_out;
    size_t place; /* of its reply in the Redis batch */
};

/* Loads of one entity that share a SELECT. Set the first fields, and leave the rest zero. */
struct load_batch {
    struct entity *entity;
    enum load_purpose {
        LOAD_FOR_MISS,        /* selects unless there is an entry that answers */
        LOAD_FOR_REBUILD,     /* selects unless there is one that has not expired */
        LOAD_FOR_REFRESH,     /* selects only for a hot entry that is about to expire */
        LOAD_FOR_KEEPING_PIN, /* the same, and pins an id whose hot entry has gone */
        LOAD_FOR_AUDIT,       /* selects only where there is an entry that answers */
        LOAD_FOR_PIN,         /* always selects, and makes the id hot with no Redis TTL */
    } purpose;
    int64_t ttl; /* the logical life of a hot entry, or 0 for a jittered hot_ttl */

    size_t count;
    struct load loads[LOAD_MAX_IDS];
    char token[33];
    size_t bytes;   /* of the rows that it holds from Redis */
    size_t largest; /* row, from either backend */
};

/* How many of the entity's rows to handle at once, so that they take about SELECT_MAX_BYTES. */
size_t load_room(const struct health *health, const struct entity *entity);

/* Tells load_room of a row's size. */
void load_note_size(struct health *health, const struct entity *entity, size_t bytes);

/* Adds ids to the batch, which has to have room for them. */
void load_add(struct load_batch *batch, const char *const *ids, size_t count);

/* Frees the rows and empties the batch, which may then be used again. */
void load_clear(struct load_batch *batch);

/* Runs the three steps below, as often as load_room asks, and leaves no load pending. False if a
 * backend failed on the way. */
bool load_rows(struct backends *backends, struct load_batch *batch);

/* Takes each pending load's lock, and looks at the entry again, since someone may just have filled
 * it. */
bool load_lock(struct backends *backends, struct load_batch *batch);

/* Selects the pending rows. The locks come first, so any write that this misses destroys them. */
bool load_select(struct backends *backends, struct load_batch *batch);

/* Stores each LOAD_UNSTORED, which also unlocks, and releases the other locks. */
bool load_store(struct backends *backends, struct load_batch *batch);
