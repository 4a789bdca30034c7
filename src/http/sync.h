/* POST /admin/api/sync. feed/sync.h has the keeper's side. */
#pragma once

#include "worker/fastcgi.h"

/*
 * Responds once this node has applied every change that has committed by now: with 200, or with 409
 * if the node cannot see all such changes. After SYNC_TIMEOUT, or if the worker is stopping, it
 * responds with 503. Call it on the event loop, after checking the token. It never blocks.
 */
void sync_respond(struct request *request);
