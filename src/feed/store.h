/*
 * A primary's checkpoint and leases: reading them into a view, and writing back what has changed.
 * This is all that the follower needs of Redis. The functions that take a view block, and leave the
 * reason for a failure in `backends->error`.
 *
 * Each primary also has a token, which changes whenever any lease there does. So an idle pass reads
 * two keys however many entities there are, and a write that finds the token unchanged knows that
 * no lease has changed since they were read.
 */
#pragma once

#include "cache/backends.h"
#include "cache/checkpoint.h"
#include "cache/invalidate.h"
#include "cache/lease.h"

/* What one primary held when it was last read. */
struct view {
    struct backends *backends;
    const struct entities *entities;
    size_t primary;

    struct redis_line line; /* every command goes on the connection that the view was read on */
    bool is_valid;          /* the leases are those of `token`, but for the ones that are dirty */
    struct slots owned;
    struct buf token;
    uint64_t scope;        /* of `checkpoint` */
    struct buf checkpoint; /* empty if there is none */
    struct viewed_lease {
        struct lease lease;
        bool is_dirty; /* store_commit is to write it */
    } * leases;        /* by the entity's index */
};

/* `backends` and `entities` must outlive the view. */
void store_open(struct view *view, struct backends *backends, const struct entities *entities,
                size_t primary);
void store_close(struct view *view);

/* Returns how many primaries there are, counting the indexes that are unused. */
size_t store_count(struct backends *backends);

/* Does this index stand for a primary that owns slots? */
bool store_has(struct backends *backends, size_t primary);

/* Returns the primary's address, for a message. */
const char *store_address(const struct view *view);

/*
 * Reads the checkpoint of `scope`. It reads the leases too unless the view is valid and its
 * connection and token are unchanged.
 */
MUST_CHECK bool store_read(struct view *view, uint64_t scope);

/* Replaces only the view's checkpoint, by that of `scope`. */
MUST_CHECK bool store_read_checkpoint(struct view *view, uint64_t scope);

/* Renews the heartbeat of `scope`. `server` is from struct primacy. A full Redis is no failure. */
MUST_CHECK bool store_beat(struct view *view, uint64_t scope, uint64_t server);

MUST_CHECK bool store_find_heartbeat(struct view *view, uint64_t scope, bool *is_beating);

/* Some ids of one entity. */
struct store_ids {
    const struct entity *entity;
    struct texts ids;
    enum invalidated *outcomes; /* one for each id */
    bool is_redirected;         /* the slot of one of them has moved, or is moving */
};

/* A change of a checkpoint, and the ids that have to be invalidated with it. */
struct store_step {
    uint64_t scope;
    struct buf checkpoint; /* its new text; empty to leave it alone */
    struct store_ids *shares;
    size_t share_count;
    bool are_invalidated;
};

/*
 * Leaves out the ids of other primaries, and invalidates the rest unless store_commit can do so
 * atomically with the checkpoint. Sets each share's `is_redirected`.
 */
MUST_CHECK bool store_invalidate(struct view *view, struct store_step *step);

enum store_result {
    STORE_DONE,
    STORE_RACED, /* the view is out of date, so nothing has been written; read it again */
    STORE_FAILED,
};

/*
 * Writes the view's dirty leases and the step, if the view's token and checkpoint still stand. Hot
 * ids that were invalidated are scheduled for a rebuild. Unless the result is STORE_DONE, the view
 * is no longer valid. With nothing to write it does no I/O.
 */
enum store_result store_commit(struct view *view, struct store_step *step);
