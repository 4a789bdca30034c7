/* Reading a row, or the result of a list or a query, by id: hm-dianping's queryById. */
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
    struct span
        row; /* JSON; for a list, a lookup or a query, in the format that row_read_list reads */
    bool may_be_stale; /* the row may be more than max_lag behind the primary */
    uint64_t hash; /* row_hash of `row` if that is known, as it is for a local copy; otherwise 0 */
    uint64_t generation; /* generation_of from before the row was fetched */
    /*
     * A cached copy may be served until this time (ms, by clock_steady), while the id still has
     * `generation`. 0 means that the result must not be cached.
     */
    int64_t lasts_until;
    const char *id; /* that of the entry, which may be the asked one in any spelling */
    const struct versions *versions; /* NULL if it has none */
};

/* The caller embeds this in its request. */
struct reader {
    /* Called exactly once, on the event loop. `result` and its row are valid only in the call. */
    void (*done)(struct reader *reader, const struct read_result *result);
    bool is_part; /* of a compound response */
    TAILQ_ENTRY(reader) queue;
};

/* A local copy. Its `row` is valid until the scratch buffer that it was read with changes. */
struct copy {
    struct local_stamp stamp;
    struct span row;
    const struct versions *versions; /* NULL if the id has none */
    struct versions room;            /* what that points to */
    uint64_t generation;             /* the id's, now */
};

/* Finds the id's local copy, whether or not it is current. Any thread may call it. */
MUST_CHECK bool query_find_copy(const struct worker *worker, const struct entity *entity,
                                const char *id, struct buf *scratch, struct copy *copy);

/*
 * May a local copy, or a flight, with this stamp serve a reader who arrives at `now`? `generation`
 * is the id's generation_of. Any thread may call it. True if all of these hold:
 *
 *   - The stamp has `generation`.
 *   - The copy is younger than [local] max_age, and its entry's TTL has not run out.
 *   - The copy was taken, or the feed followed, less than SYNC_UNCONFIRMED_TTL ago.
 *   - The copy is known to be within max_lag of MySQL, or MySQL is down.
 */
bool query_is_current(const struct worker *worker, const struct entity *entity,
                      const struct local_stamp *stamp, uint64_t generation, int64_t now);

/*
 * Reads the row or result of `id` from the local cache, Redis or MySQL. Call it on the event loop;
 * it never blocks. The entity must have been described. `id` must be normalized (entity/id.h), or
 * writes will not invalidate its entries. It is copied, and `reader` must stay alive until its
 * `done` is called: exactly once, possibly before this returns. `done` must not call query_by_id.
 *
 * The result never predates a write that this node acknowledged before the call. Concurrent reads
 * of one id share a single flight. A failure is a `kind` after READ_NO_ROW, with no row.
 */
void query_by_id(struct worker *worker, struct entity *entity, const char *id,
                 struct reader *reader);
