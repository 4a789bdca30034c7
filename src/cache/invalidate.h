/*
 * Invalidation of cached entries. Every function here blocks on Redis, so none may run on an event
 * loop. After a failure, the reason is in `backends->error`. Ids must be normalized (entity/id.h):
 * "007" does not invalidate 7.
 */
#pragma once

#include "cache/backends.h"
#include "redis/scripts.h"

/*
 * Invalidates up to LOAD_MAX_IDS ids that have just been written or purged. In Redis, it deletes
 * each id's plain entry and lock, and sets the invalidated flag on its hot entry. Then it
 * moves the id's generation.
 *
 * Whatever it returns, this node afterwards uses no entry, local copy, cached response or load from
 * before the call. False means that Redis failed, so other nodes may go on reading the old entries
 * until the feed reaches the write. If the previous master was killed, a ROLE_CLIENT caller also
 * sleeps until `node->old_responses_end_at`.
 *
 * `were_hot`, unless NULL, gets a flag for each id that the caller should have rebuilt. If the
 * entity is always hot, `were_hot` is not written and a successful call rebuilds all the ids
 * itself, from MySQL, because other programs go on reading an invalidated entry.
 */
MUST_CHECK bool invalidate_ids(struct backends *backends, struct entity *entity,
                               const char *const *ids, size_t count, bool *were_hot);

/* An entry that a write has made stale. */
struct touch {
    struct entity *entity;
    const char *id;
    bool is_hot; /* output: it has a hot entry, which its next reader or the feed rebuilds */
};

/*
 * Invalidates entries of several entities in shared round trips, with the guarantees of
 * invalidate_ids. Sets each `is_hot`. An entry of an always hot entity is rebuilt here, and its
 * `is_hot` is false.
 */
MUST_CHECK bool invalidate_touches(struct backends *backends, struct touch *touches, size_t count);

/*
 * Runs invalidate.lua, cool.lua or demote.lua for each id, and then moves the id's generation, even
 * if Redis failed. `results`, unless NULL, gets true for each id whose script returned 1. Returns
 * false if the script failed for any id.
 */
MUST_CHECK bool invalidate_by_script(struct backends *backends, const struct script *script,
                                     const struct entity *entity, const char *const *ids,
                                     size_t count, bool *results);

enum invalidated {
    INVALIDATED_PLAIN,
    INVALIDATED_HOT,
    INVALIDATED_NOT_HERE /* its slot has moved, or is moving */
};

/*
 * Invalidates the ids in Redis, all on the connection `line`, and writes one outcome for each. It
 * does not move generations; the feed does that later. An id that a cluster redirects is not
 * invalidated, and gets INVALIDATED_NOT_HERE. Returns false if Redis failed in any other way, and
 * `outcomes` is then incomplete. Unless `trailer` is NULL, it runs outdate.lua instead, which
 * spares the entries that end with it.
 */
MUST_CHECK bool invalidate_on_line(struct backends *backends, struct redis_line line,
                                   const struct entity *entity, const char *const *ids,
                                   size_t count, const char *trailer, enum invalidated *outcomes);

/* The name of the schedule of invalidated hot ids, which a keeper should rebuild. */
#define INVALIDATED_SCHEDULE "revoked"

/*
 * Adds to INVALIDATED_SCHEDULE the ids whose outcome is INVALIDATED_HOT, or all the ids if
 * `outcomes` is NULL. `turn` is their priority, not a time: 0 is rebuilt before 1. A failure is
 * harmless, because each id's next reader then loads it.
 */
void invalidate_rebuild_later(struct backends *backends, const struct entity *entity,
                              const char *const *ids, const enum invalidated *outcomes,
                              size_t count, int64_t turn);
