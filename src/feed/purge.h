/*
 * Invalidation on an operator's request. A purge goes to Redis first and then to the change table,
 * so that an older snapshot of Redis cannot undo it. The binlog cannot be written to, so with that
 * feed a purge token in Redis tells each node to invalidate its local copies. These functions block
 * on Redis and MySQL.
 */
#pragma once

#include "cache/backends.h"

/*
 * Invalidates up to LOAD_MAX_IDS ids, which must be normalized (entity/id.h): they go into SQL
 * unescaped. The lists of an entity are flushed too, by the keepers, since any list may hold a
 * purged row. With feed = triggers, that happens only if the purge is recorded in the change table.
 * Returns false if Redis failed.
 *
 * `were_hot` may be NULL; otherwise it receives a flag for each id that was hot, but is not written
 * for an always hot entity. `*logs` says whether to record the purge in the change table. If
 * recording fails, `*logs` is cleared and a warning is logged, but the result is not affected. The
 * binlog feed ignores `*logs`.
 */
MUST_CHECK bool purge_ids(struct backends *backends, struct entity *entity, const char *const *ids,
                          size_t count, bool *were_hot, bool *logs);

/*
 * Flushes an [entity] and its lists, or one list alone. Running nodes stop using the entries at
 * once, and the call returns when every primary has been flushed. Returns false if Redis failed;
 * some entries may then remain. A failure to record the purge in the change table only logs a
 * warning.
 */
MUST_CHECK bool purge_all(struct backends *backends, const struct entity *entity);
