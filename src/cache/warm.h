/* Pinning ids as hot: hm-dianping's saveHotShop2Redis. It blocks. */
#pragma once

#include "cache/load.h"

/* Unless it is WARM_DONE, stores->error has the reason. */
enum warm_result {
    WARM_DONE,
    WARM_TOO_LARGE /* but the others are done */,
    WARM_LOCKED,
    WARM_FAILED
};

/*
 * Loads up to LOAD_MAX_IDS ids into hot keys with no Redis TTL. An id that is locked, or is written
 * meanwhile, is tried again for up to `patience`. `life` is as in struct load_plan.
 * Adds the number of ids that have no row, which are pinned as "not found", to `absent`.
 */
MUST_CHECK enum warm_result warm_ids(struct stores *stores, struct entity *entity,
                                     const int64_t *ids, size_t count, int64_t life,
                                     int64_t patience, size_t *absent);
