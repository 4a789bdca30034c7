/*
 * Taking entries out of use. When one of these returns true, no entry of its ids, and no load that
 * began earlier, is used again. After false, this node does not read Redis until its keeper has
 * caught up. The node's local copies are dropped either way. These block.
 */
#pragma once

#include "cache/backends.h"
#include "redis/scripts.h"

/*
 * Revokes the ids. `were_hot`, which may be NULL, tells the caller which ones to rebuild. With
 * layout = logical they are all rebuilt here, because Java goes on reading a revoked entry.
 */
MUST_CHECK bool revoke_ids(struct backends *backends, struct entity *entity, const int64_t *ids,
                           size_t count, bool *were_hot);

/* Revokes the ids, then rebuilds those that are hot. `ids` may repeat, and is overwritten. */
MUST_CHECK bool revoke_and_rebuild(struct backends *backends, struct entity *entity, int64_t *ids,
                                   size_t count);

/* Runs revoke.lua, cool.lua or demote.lua for each id. `results`, unless NULL, gets each answer. */
MUST_CHECK bool revoke_by_script(struct backends *backends, const struct script *script,
                                 const struct entity *entity, const int64_t *ids, size_t count,
                                 bool *results);
