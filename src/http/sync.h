/* POST /admin/api/sync. feed/sync.h has the keeper's side. */
#pragma once

#include "worker/fastcgi.h"

/*
 * Responds, later, once this node has applied every change that has committed by now: with 200, or
 * with 409 if the node cannot see all such changes. After SYNC_TIMEOUT it responds with 503. The
 * caller has checked the token.
 */
void sync_respond(struct request *request);
