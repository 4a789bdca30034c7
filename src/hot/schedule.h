/*
 * What is due for which id, and when. The agendas are sorted sets in Redis, so all nodes share the
 * work and a restart forgets none of it. Times are by the wall clock.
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
    SCHEDULE_COOLING,     /* the demotion of each promoted id, unless a node sights it first */
    SCHEDULE_STARTS,      /* the start of each plan: warm --at */
    SCHEDULE_ENDS,        /* its end: warm --until */
    SCHEDULE_INVALIDATED, /* hot ids that the feed has revoked, to be rebuilt */
    SCHEDULE_COUNT,
};

struct key schedule_key(const struct entity *entity, enum schedule schedule);

/* These add a command to the Redis batch, and return its place. It answers 1 if the set changed. */
size_t schedule_add(struct backends *backends, const struct entity *entity, enum schedule schedule,
                    const char *id, int64_t time);
size_t schedule_remove(struct backends *backends, const struct entity *entity,
                       enum schedule schedule, const char *id);

/* Queues the next refresh of a loaded entry. An id not on the agenda joins it only if `adds`. */
void schedule_refresh(struct backends *backends, const struct entity *entity,
                      enum schedule schedule, const struct load *load, bool adds);

struct schedule_work {
    struct texts due[SCHEDULE_COUNT]; /* up to LOAD_MAX_IDS of each */
    struct texts admitted;            /* to be promoted */
    size_t room;                      /* the most that were taken from one agenda */
    size_t pinned_count;
    size_t promoted_count;
};

/* Hands in this node's sightings, and takes what is due. No other node gets that for a second. */
MUST_CHECK bool schedule_consult(struct backends *backends, const struct entity *entity,
                                 struct schedule_work *work);

/* Frees the ids. The counts stay. */
void schedule_free_ids(struct schedule_work *work);
