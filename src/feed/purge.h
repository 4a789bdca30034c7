/* Revoking on an operator's request: in Redis first, and then in the log. The binlog has no place
 * for that, so there a mark in Redis tells each node to end its local copies. These block. */
#pragma once

#include "cache/backends.h"

/*
 * For up to LOAD_MAX_IDS ids. False if Redis failed. `were_hot` is as for invalidate_ids. `*logs`
 * says whether to try the log, and is cleared, with a warning, if that fails.
 */
MUST_CHECK bool purge_ids(struct backends *backends, struct entity *entity, const char *const *ids,
                          size_t count, bool *were_hot, bool *logs);

/* Running nodes stop using the entity's entries at once, and its lists'. This returns when those
 * are gone. */
MUST_CHECK bool purge_all(struct backends *backends, const struct entity *entity);
