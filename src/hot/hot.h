/*
 * Hot keys: promotion, demotion, refresh-ahead, and plans (pins with a start or an end time). The
 * functions that take `backends` block. When they fail, `backends->error` has the reason.
 */
#pragma once

#include "hot/schedule.h"

/*
 * Does one batch of the entity's due work, on the keeper's maintenance thread, and leaves the
 * numbers of pinned and promoted ids in `work`. Returns true if the batch was full and succeeded,
 * so that the caller should call again at once. Work that fails normally falls due again in a
 * second. It sends Redis nothing unless it knows of work. `work` must start as zeros, and holds
 * nothing to free afterwards.
 */
bool hot_step(struct backends *backends, struct entity *entity, struct schedule_work *work);

#define HOT_BY_SETTING "the pin setting has it; take it out of that, reload, and cool it then"

/*
 * Is the id in the `pin` setting? Such an id cannot be cooled: a keeper would pin it again. Until
 * the entity has been described, only numeric ids are found.
 */
bool hot_is_configured(const struct entity *entity, const char *id);

/*
 * Makes up to LOAD_MAX_IDS ids ordinary, whether they were pinned or promoted: deletes their hot
 * entries, and drops their plans. An id that hot_is_configured stays hot, and only loses its plan.
 * An always hot entity keeps its entries, and loses only the pins and plans. Returns false if Redis
 * failed. The work may then be partly done, and is safe to repeat.
 */
MUST_CHECK bool hot_cool(struct backends *backends, const struct entity *entity,
                         const char *const *ids, size_t count);

/* Times are in ms since the epoch. */
struct hot_plan {
    int64_t at;    /* when to pin; 0 if the ids have been pinned already */
    int64_t until; /* when to cool; 0 for never */
};

/*
 * Replaces the plan of up to LOAD_MAX_IDS ids; a plan of all zeros only removes the old one. Plans
 * are kept in Redis, and any node's keeper carries them out. This call itself pins and cools
 * nothing. Adds to `*replaced` the number of ids that had a plan. Returns false if Redis failed,
 * possibly after some plans were changed.
 */
MUST_CHECK bool hot_plan(struct backends *backends, const struct entity *entity,
                         const char *const *ids, size_t count, struct hot_plan plan,
                         size_t *replaced);
