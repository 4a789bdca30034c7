/*
 * Reads that bypass the caches: searches, and pages past a list's limit. Identical concurrent reads
 * share one SELECT.
 */
#pragma once

#include "worker/query.h"

struct direct {
    enum lane lane;
    struct entity *entity; /* must have been described */
    /*
     * Runs on a loader thread, and fills in `list` as select_page does. After DB_ALTERED it may run
     * once more, with the new table.
     */
    bool (*run)(struct db *db, const struct table *table, struct span question,
                struct selected *list);
    /*
     * The arguments for `run`, as any bytes. They are copied to memory that is aligned for any
     * type. Reads are compared by these bytes, so zero any padding.
     */
    struct span question;
};

/*
 * Queues the read for a loader thread. Call it on the event loop; it never blocks, and it copies
 * `direct`. `reader->done` is called exactly once, on the loop, possibly before this returns.
 * `reader` must stay alive until then.
 *
 * The read joins an identical one only if that cannot have missed a change that this node has
 * already invalidated. A full queue, or no free thread within mysql.timeout, gives READ_OVERLOADED.
 * A MySQL failure gives READ_UNAVAILABLE or READ_TOO_SLOW.
 */
void direct_ask(struct worker *worker, const struct direct *direct, struct reader *reader);
