/*
 * Invalidation on an operator's request, or on the audit's. A purge moves `purged_at` in the
 * entity's leases, at which each node drops its local copies. If an older snapshot of Redis undoes
 * the purge, the nodes that have seen it flush the entity. A feed that can be written to also gets
 * a record, so that the purge outlasts the nodes too. These functions block on Redis and MySQL, and
 * return false if Redis failed.
 */
#pragma once

#include "cache/backends.h"

/*
 * Invalidates up to LOAD_MAX_IDS ids, which must be normalized (entity/id.h). The lists of an
 * entity are flushed too, since any list may hold a purged row.
 *
 * `were_hot` may be NULL; otherwise it receives a flag for each id that was hot, but is not written
 * for an always hot entity. `*logs` says whether to record the purge in the log. If recording
 * fails,
 * `*logs` is cleared and a warning is logged, but the result is not affected.
 */
MUST_CHECK bool purge_ids(struct backends *backends, struct entity *entity, const char *const *ids,
                          size_t count, bool *were_hot, bool *logs);

/*
 * Flushes an [entity] and its lists, or one list alone. A failure to record the purge in the log
 * only logs a warning. With `scans`, it returns only when Java can read no old entry either, which
 * a running node would otherwise see to.
 */
MUST_CHECK bool purge_all(struct backends *backends, struct entity *entity, bool scans);

/*
 * Has every node drop its local copies of the entity, and look at its schedules. Call it after
 * replacing entries, or scheduling work, in a way that the log does not show.
 */
MUST_CHECK bool purge_announce(struct backends *backends, struct entity *entity);
