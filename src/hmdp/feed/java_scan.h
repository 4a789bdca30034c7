/*
 * Java reads cache:shop:{id} and knows no epochs. So after a flush of an entity whose keys it
 * shares, one node scans Redis and drops the entries from before the flush; logical entries are
 * rebuilt instead. shopcache's own reads do not wait for the scan, but until it has ended they pass
 * over the entries that have no epoch. The functions block on Redis.
 */
#pragma once

#include "feed/store.h"
#include "redis/scan.h"

/* A keeper's scan of one primary. All zeros is none. */
struct java_scan {
    uint64_t *epochs; /* each entity's when the scan began, or 0 if the scan is not for it */
    struct scan scan;
    int64_t rests_until;
};

/*
 * Scans for a moment, if a lease in the view needs it and no other node is at it. It then rests, so
 * as to take a tenth of Redis's time at most. A flush in mid-scan does not restart the scan, which
 * would never reach its end; another scan follows. The view must be valid, and may cease to be.
 */
void java_scan_step(struct java_scan *scan, struct view *view);

void java_scan_free(struct java_scan *scan);

/* Scans without a rest, for every lease in a valid view that needs it. False if Redis fails. */
MUST_CHECK bool java_scan_whole(struct view *view);
