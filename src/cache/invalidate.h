/* Taking entries out of use. These block. */
#pragma once

#include "cache/backends.h"
#include "redis/scripts.h"

/*
 * Revokes up to LOAD_MAX_IDS ids that have just been written or purged. Afterwards this node uses
 * no entry, copy or load from before the call. After false, Redis may still have them until the
 * feed gets there. `were_hot`, which may be NULL, tells the caller which ones to rebuild. Where
 * the entity is always hot, they are all rebuilt here, because other programs go on reading a
 * revoked entry.
 */
MUST_CHECK bool invalidate_ids(struct backends *backends, struct entity *entity,
                               const char *const *ids, size_t count, bool *were_hot);

/* An entry that a write makes old. */
struct touch {
    struct entity *entity;
    const char *id;
    bool is_hot; /* the caller should have it rebuilt */
};

/* The same for entries of several entities, which share their trips to Redis. Sets each `is_hot`.
 */
MUST_CHECK bool invalidate_touches(struct backends *backends, struct touch *touches, size_t count);

/* Runs invalidate.lua, cool.lua or demote.lua for each id. `results`, unless NULL, gets each
 * answer. */
MUST_CHECK bool invalidate_by_script(struct backends *backends, const struct script *script,
                                     const struct entity *entity, const char *const *ids,
                                     size_t count, bool *results);

enum invalidation {
    INVALIDATED_PLAIN,
    INVALIDATED_HOT,
    INVALIDATED_NOT_HERE /* its slot has moved, or is moving */
};

/*
 * Revokes the ids on one line, and leaves the generations alone. `outcomes` gets each one's.
 * False if Redis failed, as opposed to redirecting.
 */
MUST_CHECK bool invalidate_on_line(struct backends *backends, struct redis_line line,
                                   const struct entity *entity, const char *const *ids,
                                   size_t count, enum invalidation *outcomes);

/* The agenda of hot ids that a keeper should rebuild. */
#define INVALIDATED_SCHEDULE "revoked"

/*
 * Puts the ids whose outcome is INVALIDATED_HOT, or all if `outcomes` is NULL, on that agenda. A
 * `turn` of 0 goes before one of 1. A failure only leaves them for their next reader to load.
 */
void invalidate_rebuild_later(struct backends *backends, const struct entity *entity,
                              const char *const *ids, const enum invalidation *outcomes,
                              size_t count, int64_t turn);
