/* Taking entries out of use. These block. */
#pragma once

#include "cache/stores.h"

/*
 * After it returns true, no entry of these ids, and no load that began earlier, is used again.
 * After false, this node does not read Redis until its keeper has caught up. Its local copies are
 * dropped either way. `were_hot` may be NULL.
 */
MUST_CHECK bool revoke_ids(struct stores *stores, const struct entity *entity, const int64_t *ids,
                           size_t count, bool *were_hot);

/* Makes hot ids ordinary again. */
MUST_CHECK bool revoke_heat(struct stores *stores, const struct entity *entity, const int64_t *ids,
                            size_t count, bool *were_hot);

/* The same, but only for those that were promoted: not for pins, nor another program's hot keys. */
MUST_CHECK bool revoke_promotion(struct stores *stores, const struct entity *entity,
                                 const int64_t *ids, size_t count, bool *were_promoted);
