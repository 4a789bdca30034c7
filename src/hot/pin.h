/* Pinning ids as hot: hm-dianping's saveHotShop2Redis. These functions block on Redis and MySQL. */
#pragma once

#include "cache/load.h"

/* Unless it is PIN_DONE, backends->error has the reason. */
enum pin_result {
    PIN_DONE,
    PIN_TOO_LARGE, /* some rows are too large; the others have been pinned */
    PIN_LOCKED,    /* an id was still locked by another loader when the time ran out */
    PIN_FAILED     /* Redis or MySQL failed */
};

struct pinned {
    const char *ids[LOAD_MAX_IDS];
    size_t count;
    size_t absent; /* how many have no row, and are pinned as "not found" */
};

/*
 * Loads up to LOAD_MAX_IDS ids from MySQL into hot keys with no Redis TTL, and schedules their
 * refreshes. `ttl` is the ms until logical expiry, or 0 for a jittered hot_ttl. An id that is
 * locked, or is written meanwhile, is retried for up to `patience` ms. If Redis holds another
 * schema version, the id counts as pinned, and a keeper loads it later.
 *
 * `pinned` must start as zeros. Whatever the result, it lists the ids that were pinned, as the
 * caller's own pointers.
 */
MUST_CHECK enum pin_result pin_ids(struct backends *backends, struct entity *entity,
                                   const char *const *ids, size_t count, int64_t ttl,
                                   int64_t patience, struct pinned *pinned);

/*
 * Checks up to LOAD_MAX_IDS ids, and pins each one whose hot entry is missing or has a TTL, or that
 * is not on the pinned schedule. It does not wait for a locked id. Returns true only if some ids
 * needed pinning and all of those were pinned.
 */
bool pin_restore(struct backends *backends, struct entity *entity, const char *const *ids,
                 size_t count);
