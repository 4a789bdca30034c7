/* Pinning ids as hot: hm-dianping's saveHotShop2Redis. These block. */
#pragma once

#include "cache/load.h"

/* Unless it is PIN_DONE, backends->error has the reason. */
enum pin_result {
    PIN_DONE,
    PIN_TOO_LARGE, /* some rows are; the others have been pinned */
    PIN_LOCKED,
    PIN_FAILED
};

/*
 * Loads up to LOAD_MAX_IDS ids into hot keys with no Redis TTL. An id that is locked, or is written
 * meanwhile, is tried again for up to `patience`. `life` is as in struct load_batch.
 * Adds the number of ids that have no row, which are pinned as "not found", to `absent`.
 */
MUST_CHECK enum pin_result pin_ids(struct backends *backends, struct entity *entity,
                                   const char *const *ids, size_t count, int64_t life,
                                   int64_t patience, size_t *absent);

/* Pins those of up to LOAD_MAX_IDS ids that Redis lacks. True if it did. */
bool pin_restore(struct backends *backends, struct entity *entity, const char *const *ids,
                 size_t count);
