/*
 * What is due for which id, and when. The agendas are sorted sets in Redis, so all nodes share the
 * work and a restart forgets none of it. Times are by the wall clock.
 */
#pragma once

#include "cache/load.h"
#include "redis/keys.h"

/* The most ids of one entity that are promoted at a time. Pins do not count. */
#define AGENDA_MAX_PROMOTED 1000

/* In the order of agenda.lua's keys. */
enum agenda {
    AGENDA_PINNED,   /* the next refresh of each pinned id */
    AGENDA_PROMOTED, /* the next refresh of each promoted id */
    AGENDA_COOLING,  /* the demotion of each promoted id, unless a node sights it first */
    AGENDA_STARTS,   /* the start of each plan: warm --at */
    AGENDA_ENDS,     /* its end: warm --until */
    AGENDA_REVOKED,  /* hot ids that the feed has revoked, to be rebuilt */
    AGENDA_COUNT,
};

struct key agenda_key(const struct entity *entity, enum agenda agenda);

/* These add a command to the Redis batch, and return its place. It answers 1 if the set changed. */
size_t agenda_add(struct backends *backends, const struct entity *entity, enum agenda agenda,
                  const char *id, int64_t time);
size_t agenda_remove(struct backends *backends, const struct entity *entity, enum agenda agenda,
                     const char *id);

/* Queues the next refresh of a loaded entry. An id not on the agenda joins it only if `adds`. */
void agenda_schedule_refresh(struct backends *backends, const struct entity *entity,
                             enum agenda agenda, const struct load *load, bool adds);

struct agenda_work {
    struct texts due[AGENDA_COUNT]; /* up to LOAD_MAX_IDS of each */
    struct texts admitted;          /* to be promoted */
    size_t room;                    /* the most that were taken from one agenda */
    size_t pinned_count;
    size_t promoted_count;
};

/* Hands in this node's sightings, and takes what is due. No other node gets that for a second. */
MUST_CHECK bool agenda_consult(struct backends *backends, const struct entity *entity,
                               struct agenda_work *work);

/* Frees the ids. The counts stay. */
void agenda_free_ids(struct agenda_work *work);
