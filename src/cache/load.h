/*
 * The only way in which a row gets from MySQL into Redis, for a miss, a rebuild or a pin: take the
 * id's lock, SELECT, and store only if the lock still holds this load's token.
 *
 * The lock has two jobs. It elects one loader (single flight), and it is that loader's permit to
 * store. Every invalidation deletes the lock, which prevents a stale set:
 *
 *   loader   takes the lock, and selects version 1
 *   writer   commits version 2, then deletes the entry and the lock
 *   loader   runs store.lua, which finds the token gone and refuses version 1
 *
 * The lock must be taken before the SELECT. Then any write that the SELECT misses commits after the
 * lock was taken, so its invalidation either deletes the lock or removes the stored row. A flush
 * deletes no lock, so the epoch is read before the SELECT too, and the row is stored under that
 * epoch. Nor does a change delete the lock of a query's result. It deletes a version, and the
 * versions are also read before the SELECT (entity/version.h).
 *
 * A write that deletes the lock does not let this node start a second SELECT beside the first: see
 * shm/elections.h.
 *
 * The functions that take `backends` block, and leave the reason for a failure in
 * `backends->error`.
 */
#pragma once

#include "cache/backends.h"
#include "cache/fetch.h"
#include "db/select.h"
#include "entity/entry.h"

#define LOAD_MAX_IDS SELECT_MAX_IDS

enum load_result {
    LOAD_PENDING,   /* it has yet to be selected */
    LOAD_LEFT_OUT,  /* the batch had no room for its bytes; only for a miss or the audit */
    LOAD_FOREIGN,   /* Redis holds another schema version; never the result of a miss */
    LOAD_FAILED,    /* a backend failed; see backends->error */
    LOAD_TOO_SLOW,  /* MySQL has stopped a list's or a query's SELECT at its time limit */
    LOAD_TOO_LARGE, /* the row is over ROW_MAX_BYTES */
    LOAD_LOCKED,    /* someone else is loading it */
    LOAD_NEEDLESS,  /* there is nothing to refresh or to repair */
    /* With the results below, `entry` is valid. Only a miss and the audit keep its row. */
    LOAD_FOUND, /* someone else had just stored it */
    LOAD_STORED,
    LOAD_UNSTORED, /* selected with no lock, or Redis failed */
    LOAD_REFUSED,  /* it lost its lock or its epoch; do not cache the row anywhere */
};

struct load {
    const char *id;      /* borrowed from the caller */
    bool bypasses_redis; /* only SELECT: take no lock and store nothing */
    bool skips_election; /* SELECT even if this node is loading the id already */
    enum load_result result;
    struct entry entry;
    int64_t ttl; /* about how long a plain entry has left, or would have, in ms */
    /* If the id has versions: those, and generation_of from before they or the rows were read. */
    struct versions versions;
    uint64_t generation;
    bool is_running_here; /* with LOAD_LOCKED: the other loader is of this node */

    struct load_batch *batch;
    uint64_t ticket; /* from elections_enter, or 0 */
    struct fetch fetch;
    bool holds_lock;
    bool is_locked_out;
    bool is_new;  /* Redis had no entry of it */
    size_t place; /* of its reply in the Redis batch */
};

/*
 * Loads of one entity that share a SELECT. Set `entity`, `purpose` and optionally `ttl`, leave the
 * rest zero, and add ids with load_add.
 */
struct load_batch {
    struct entity *entity;
    enum load_purpose {
        LOAD_FOR_MISS,        /* selects unless there is a usable entry */
        LOAD_FOR_REBUILD,     /* selects unless there is a usable entry that has not expired */
        LOAD_FOR_REFRESH,     /* selects only for a hot entry that is about to expire */
        LOAD_FOR_KEEPING_PIN, /* like a refresh, but also pins an id whose hot entry has gone */
        LOAD_FOR_AUDIT,       /* selects only where there is a usable entry */
        LOAD_FOR_PIN,         /* always selects, and makes the id hot with no Redis TTL */
    } purpose;
    int64_t ttl; /* ms until a hot entry's logical expiry, or 0 for a jittered hot_ttl */

    size_t count;
    char token[33];
    size_t bytes;              /* of the rows that it holds from Redis */
    size_t largest;            /* the size of the largest row from either backend */
    const struct table *table; /* the entity's description when the locks were taken */
    struct load loads[LOAD_MAX_IDS];
};

/*
 * Returns how many of the entity's rows to handle at once, so that together they take about
 * SELECT_MAX_BYTES. The result is between 1 and LOAD_MAX_IDS.
 */
size_t load_room(const struct health *health, const struct entity *entity);

/* Returns how many ids to load at once: as load_room, but one if each takes its own statement. */
size_t load_width(const struct health *health, const struct entity *entity);

/* Returns the id's key in shm/elections.h. */
uint64_t load_election_key(const struct entity *entity, const struct table *table, const char *id);

/* May a miss put one more id that has versions, or one more negative entry, in Redis? */
bool load_has_allowance(const struct node *node, const struct entity *entity);

/*
 * Updates the shared estimate of row size that load_room uses. The estimate rises at once, and
 * falls by at most a quarter in each call. A size of 0 is ignored.
 */
void load_note_size(struct health *health, const struct entity *entity, size_t bytes);

/*
 * Adds pending loads. The strings are borrowed, and the total must not exceed LOAD_MAX_IDS. The ids
 * must be normalized (entity/id.h). Duplicates are not merged.
 */
void load_add(struct load_batch *batch, const char *const *ids, size_t count);

/* Frees the rows and empties the batch, which may then be used again. */
void load_clear(struct load_batch *batch);

/*
 * Loads the whole batch: runs load_lock, load_select and load_store on load_width ids at a time.
 * Afterwards no load is LOAD_PENDING. A miss or the audit gets only one such round, and its
 * remaining ids are LOAD_LEFT_OUT.
 *
 * Returns false if a backend failed. Check each load's `result` either way: a miss gets its row
 * from MySQL even if Redis has failed. The batch owns the rows until load_clear.
 *
 * This call describes the entity first if necessary. It moves no generation, so local copies of a
 * replaced entry stay in use until the caller invalidates them.
 */
bool load_rows(struct backends *backends, struct load_batch *batch);

/*
 * Step 1. Tries once to win each pending load's election and take its lock, and reads the entry and
 * its epoch again, since another loader may just have stored the row. The loads that still need a
 * SELECT stay LOAD_PENDING. Returns false if a backend failed. Always take the other two steps, to
 * release both. `entity->table` must be set for all three steps.
 */
bool load_lock(struct backends *backends, struct load_batch *batch);

/*
 * Step 2. Selects the pending rows, which become LOAD_UNSTORED, LOAD_TOO_LARGE or LOAD_LEFT_OUT.
 * Returns false if MySQL failed, and the loads then stay pending.
 */
bool load_select(struct backends *backends, struct load_batch *batch);

/*
 * Step 3. Stores each LOAD_UNSTORED row whose lock this batch took, which makes it LOAD_STORED or
 * LOAD_REFUSED, and releases all the batch's locks. A row stays LOAD_UNSTORED if its schema version
 * is not the one in Redis, or if the MySQL server is not a usable primary. Returns false if Redis
 * failed; a lock that was not released then expires after lock_ttl.
 *
 * Once the node's allowance of negative entries is spent, a miss with no row is LOAD_STORED
 * although nothing was stored.
 */
bool load_store(struct backends *backends, struct load_batch *batch);
