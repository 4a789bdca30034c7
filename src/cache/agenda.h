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
    AGENDA_PROMOTED, /* likewise, of each id that is hot because it is read so often */
    AGENDA_COOLING,  /* its demotion, unless a node sights it first */
    AGENDA_STARTS,   /* warm --at */
    AGENDA_ENDS,     /* warm --until */
    AGENDA_COUNT,
};

struct key agenda_key(const struct entity *entity, enum agenda agenda);

/* These add a command to the Redis batch. The reply to the first two is 1 if the set changed size.
 */
size_t agenda_add(struct stores *stores, const struct entity *entity, enum agenda agenda,
                  int64_t id, int64_t time);
size_t agenda_remove(struct stores *stores, const struct entity *entity, enum agenda agenda,
                     int64_t id);

/* For an entry that has just been stored or seen. Only with `adds` is a new id put on the agenda.
 */
void agenda_plan_refresh(struct stores *stores, const struct entity *entity, enum agenda agenda,
                         const struct load *load, bool adds);

struct agenda_news {
    struct due {
        int64_t ids[LOAD_MAX_IDS];
        size_t count;
    } due[AGENDA_COUNT], admitted; /* the second: sighted as hot, and within the cap */
    size_t pinned_count;
    size_t promoted_count;
};

/* Hands in this node's sightings, and takes what is due. No other node gets that for a second. */
MUST_CHECK bool agenda_consult(struct stores *stores, const struct entity *entity,
                               struct agenda_news *news);
