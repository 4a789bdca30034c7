/* Promotion, demotion, refresh-ahead and plans. These block. */
#pragma once

#include "hot/schedule.h"

/* Does a batch of what is due, and leaves the counts in `work`. True if there may be more. */
bool hot_step(struct backends *backends, struct entity *entity, struct schedule_work *work);

#define HOT_BY_SETTING "the pin setting has it; take it out of that, reload, and cool it then"

/* Is the id in the pin setting? A keeper would pin it again at once, so it cannot be cooled. */
bool hot_is_configured(const struct entity *entity, const char *id);

/*
 * Makes up to LOAD_MAX_IDS ids ordinary, whoever made them hot, and drops their plans. One that
 * hot_is_configured only loses its plan.
 */
MUST_CHECK bool hot_cool(struct backends *backends, const struct entity *entity,
                         const char *const *ids, size_t count);

struct hot_plan {
    int64_t at;    /* 0 if the ids have been pinned already */
    int64_t until; /* 0 for no end */
};

/* Sets each id's plan; all zeros is none. Adds the number that had another plan to `replaced`. */
MUST_CHECK bool hot_plan(struct backends *backends, const struct entity *entity,
                         const char *const *ids, size_t count, struct hot_plan plan,
                         size_t *replaced);
