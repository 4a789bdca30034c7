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

struct pinned {
    const char *ids[LOAD_MAX_IDS];
    size_t count;
    size_t absent; /* how many have no row, and are pinned as "not found" */
};

/*
 * Loads up to LOAD_MAX_IDS ids into hot keys with no Redis TTL. An id that is locked, or is written
 * meanwhile, is tried again for up to `patience`. `life` is as in struct load_batch.
 * Whatever the result, `pinned`, which starts as zeros, gets those that were pinned.
 */
MUST_CHECK enum pin_result pin_ids(struct backends *backends, struct entity *entity,
                                   const char *const *ids, size_t count, int64_t ttl,
                                   int64_t patience, struct pinned *pinned);

/* Pins those of up to LOAD_MAX_IDS ids that Redis lacks. True if it did. */
bool pin_restore(struct backends *backends, struct entity *entity, const char *const *ids,
                 size_t count);
