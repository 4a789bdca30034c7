/*
 * The keeper's side of POST /admin/api/sync. A worker puts a time in `node->sync_wanted`, and waits
 * until node_synced_at reaches that time. The feed thread makes that time its goal:
 *
 *   pass 1   sync_begin has every table looked at now, so that DDL counts too
 *   pass n   sync_finish finds each entity followed, and verified, from the goal or later
 *
 * A goal stays fixed until it is met or SYNC_TIMEOUT has passed. If it moved with each request, a
 * steady stream of requests would keep any from finishing.
 */
#pragma once

#include "feed/feed.h"

/* Call it first in a pass. `now` is by clock_steady. */
void sync_begin(struct feed *feed, int64_t now);

/*
 * Call it last in a pass. Returns `pause`, the ms until the next pass, or less while a goal is
 * open.
 */
int64_t sync_finish(struct feed *feed, int64_t pause);
