/*
 * What is due for which id, and when. The schedules are sorted sets in Redis, so all nodes share
 * the work and a restart forgets none of it. Times are in ms since the epoch.
 */
#pragma once

#include "cache/load.h"
#include "redis/keys.h"

/* The most ids of one entity that are promoted at a time. Pins do not count. */
#define SCHEDULE_MAX_PROMOTED 1000

/* In the order of schedule.lua's keys. */
enum schedule {
    SCHEDULE_PINNED,      /* the next refresh of each pinned id */
    SCHEDULE_PROMOTED,    /* the next refresh of each promoted id */
    SCHEDULE_COOLING,     /* the demotion of each promoted id; postponed while it is busy */
    SCHEDULE_STARTS,      /* the start of each plan: warm --at */
    SCHEDULE_ENDS,        /* the end of each plan: warm --until */
    SCHEDULE_INVALIDATED, /* hot ids that the feed has invalidated, to be rebuilt */
    SCHEDULE_COUNT,
};

/* The Redis key of one of the entity's schedules. */
struct key schedule_key(const struct entity *entity, enum schedule schedule);

/*
 * These two queue a ZADD or a ZREM in the Redis batch; the caller sends it with backends_wait. They
 * return the index of the reply, which is 1 if the id was newly added, or was removed.
 */
size_t schedule_add(struct backends *backends, const struct entity *entity, enum schedule schedule,
                    const char *id, int64_t time);
size_t schedule_remove(struct backends *backends, const struct entity *entity,
                       enum schedule schedule, const char *id);

/*
 * Queues a command in the Redis batch that sets the next refresh time of a loaded entry. An id that
 * is not on the schedule is added only if `adds`, so a refresh cannot put back a cooled id.
 */
void schedule_refresh(struct backends *backends, const struct entity *entity,
                      enum schedule schedule, const struct load *load, bool adds);

struct schedule_work {
    struct texts due[SCHEDULE_COUNT]; /* up to LOAD_MAX_IDS of each */
    struct texts admitted;            /* to be promoted */
    size_t room;                      /* the limit on the ids taken from each schedule */
    size_t pinned_count;
    size_t promoted_count;
    int64_t next_due; /* when to look at the schedules again; 0 for at once */
};

/*
 * In one Redis script, reports the ids that this node has sighted as busy or loaded, and claims the
 * ids that are due. No other node gets a claimed id for a second; it then falls due again unless
 * the caller has removed or rescheduled it. Ids from SCHEDULE_INVALIDATED are removed instead of
 * claimed, so the caller must put back those that it fails to rebuild. An id that is not valid for
 * the entity's table is silently left out of `work`.
 *
 * It returns false at once unless there are sightings, `work->next_due` has come, or this node has
 * set the entity's `has_due_work`. Otherwise it blocks. The lists in `work` must be empty; free
 * them with schedule_free_ids. Returns false if Redis failed, and the sightings are then lost.
 */
MUST_CHECK bool schedule_claim_due(struct backends *backends, const struct entity *entity,
                                   struct schedule_work *work);

/* Frees and empties the lists of ids in `work`. The counts stay. */
void schedule_free_ids(struct schedule_work *work);
