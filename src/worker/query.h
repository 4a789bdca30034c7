/* Reading a row, or a list, by id: hm-dianping's queryById. */
#pragma once

#include "worker/worker.h"

struct read_result {
    enum read_outcome {
        READ_ROW,
        READ_NO_ROW,
        READ_TOO_LARGE,
        READ_TOO_SLOW,
        READ_OVERLOADED,
        READ_UNAVAILABLE,
    } kind;
    enum source {
        SOURCE_LOCAL,
        SOURCE_REDIS,
        SOURCE_EXPIRED,
        SOURCE_LAST_COPY,
        SOURCE_LOADED
    } source;
    struct span row;   /* JSON; for a list or a lookup, in the format that row_read_list reads */
    bool may_be_stale; /* the row may be more than max_lag behind the primary */
    uint64_t hash; /* row_hash of `row` if that is known, as it is for a local copy; otherwise 0 */
    uint64_t generation; /* query_generation from before the row was fetched */
    /*
     * A cached copy may be served until this time (ms, by clock_steady), while the id still has
     * `generation`. 0 means that the result must not be cached.
     */
    int64_t lasts_until;
};

/* The caller embeds this in its request. */
struct reader {
    /* Called exactly once, on the event loop. `result` and its row are valid only in the call. */
    void (*done)(struct reader *reader, const struct read_result *result);
    bool is_part; /* of a compound response */
    TAILQ_ENTRY(reader) queue;
};

/*
 * Returns the generation that a local copy of the id would be stamped with now. The value changes
 * when the id or its whole entity is invalidated, or the table's output hash changes. Ids share
 * counters, so it may also change for no reason. Compare it only for equality. Any thread may call
 * it.
 */
uint64_t query_generation(const struct worker *worker, const struct entity *entity, const char *id);

/*
 * May a local copy, or a flight, with this stamp serve a reader who arrives at `now`? `generation`
 * is the id's query_generation. Any thread may call it. True if all of these hold:
 *
 *   - The stamp has `generation`.
 *   - The copy is younger than [local] max_age, and its entry's TTL has not run out.
 *   - The copy was taken, or the feed followed, less than SYNC_UNCONFIRMED_TTL ago.
 *   - The copy is known to be within max_lag of MySQL, or MySQL is down.
 */
bool query_is_current(const struct worker *worker, const struct entity *entity,
                      const struct local_stamp *stamp, uint64_t generation, int64_t now);

/*
 * Reads the row or list of `id` from the local cache, Redis or MySQL. Call it on the event loop; it
 * never blocks. The entity must have been described. `id` must be normalized (entity/id.h), or
 * writes will not invalidate its entries. It is copied, and `reader` must stay alive until its
 * `done` is called: exactly once, possibly before this returns. `done` must not call query_by_id.
 *
 * The result never predates a write that this node acknowledged before the call. Concurrent reads
 * of one id share a single flight. A failure is a `kind` after READ_NO_ROW, with no row.
 */
void query_by_id(struct worker *worker, struct entity *entity, const char *id,
                 struct reader *reader);
