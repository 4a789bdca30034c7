/* Reading a row, or the result of a list or a query, by id: hm-dianping's queryById. */
#pragma once

#include "worker/worker.h"

struct read_result {
    enum read_outcome {
        READ_ROW,
        READ_NO_ROW,
        READ_TOO_LARGE,
        READ_TOO_SLOW,
        READ_LOCKED,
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
    int64_t taken_at;                /* when the fetch began, by clock_steady */
};

/* Returns how a read fails whose job was dropped. */
static inline enum read_outcome query_refusal(const struct job *job)
{
    return job->outcome == JOB_TURNED_AWAY ? READ_LOCKED : READ_OVERLOADED;
}

/* The caller embeds this in its request. */
struct reader {
    /* Called exactly once, on the event loop. `result` and its row are valid only in the call. */
    void (*done)(struct reader *reader, const struct read_result *result);
    /* When it arrived: by clock_steady, and by the number of SELECTs that the node had begun. */
    int64_t arrived_at;
    uint64_t selects;
    TAILQ_ENTRY(reader) queue;
};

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

/*
 * Returns how many reads a request may have pending, for one more of this entity to start. It is
 * the free part of the entity's flights, by the rule in worker/admission.h, and less if the rows
 * are large. It is at least 1, so a request with no pending read can always go on.
 */
size_t query_room(const struct worker *worker, const struct entity *entity);
