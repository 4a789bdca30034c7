/* What an operator wants to see, as JSON. These block, and change nothing. */
#pragma once

#include "worker/worker.h"

#define INSPECT_MAX_HOT 100

/* Appends an array of each entity's most read hot ids, with this node's rate and time to expiry. */
MUST_CHECK bool inspect_hot_ids(struct backends *backends, struct entities *entities,
                                struct buf *out);

/* Appends an object with what the local cache, Redis and MySQL each have for an id. */
void inspect_id(struct backends *backends, const struct worker *worker, struct entity *entity,
                const char *id, struct buf *out);
