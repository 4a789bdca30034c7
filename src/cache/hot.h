/* Hot keys that look after themselves: promotion, demotion, refresh-ahead and plans. These block.
 */
#pragma once

#include "cache/agenda.h"

/* Does a batch of what is due, and leaves that in `news`. True if there may be more. */
bool hot_step(struct stores *stores, struct entity *entity, struct agenda_news *news);

/* Makes up to LOAD_MAX_IDS ids ordinary, whoever made them hot, and drops their plans. */
MUST_CHECK bool hot_cool(struct stores *stores, const struct entity *entity, const int64_t *ids,
                         size_t count);

struct hot_plan {
    int64_t at;    /* 0 if the ids have been warmed already */
    int64_t until; /* 0 for no end */
};

/* Gives each id this plan, or none if it is all zeros, and adds the number that had another to
 * `replaced`. */
MUST_CHECK bool hot_plan(struct stores *stores, const struct entity *entity, const int64_t *ids,
                         size_t count, struct hot_plan plan, size_t *replaced);
