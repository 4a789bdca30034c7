/* Changing a row: commit, invalidate its cache entries, and only then acknowledge. */
#pragma once

#include "worker/bridge.h"
#include "worker/touched.h"

/*
 * The caller embeds this in its request, sets the fields up to `done`, and zeroes the rest. The
 * entity must have been described.
 */
struct write {
    struct entity *entity;
    enum modify_kind kind;
    struct buf *id;       /* input for a delete or a patch; output for the other kinds */
    struct span body;     /* JSON, unless it is a delete */
    struct span if_match; /* the header's value, or empty */
    struct span if_none_match;
    void (*done)(struct write *write); /* called exactly once, on the event loop */

    enum write_result {
        WRITE_DONE,
        WRITE_NO_ROW,
        WRITE_INVALID,
        WRITE_CONFLICT,
        WRITE_OUTDATED, /* If-Match or If-None-Match does not hold */
        WRITE_UNAVAILABLE,
    } result;
    struct error error; /* for the client, unless the result is WRITE_DONE or WRITE_NO_ROW */

    struct job job;
    struct worker *worker;
    struct touched touched;
    struct bridge bridge;
};

/*
 * Runs the write on a loader thread. Call it on the event loop; it never blocks. `write` and all
 * that it points to must stay alive until `done` is called, which may be before this returns.
 *
 * WRITE_DONE means that the change is committed, and that no later read on this node gets the old
 * row. That holds even if Redis failed; the feed then invalidates Redis's entries later. Any other
 * result means that nothing was changed, with one exception: WRITE_UNAVAILABLE after a COMMIT that
 * MySQL did not confirm. `error` then says that the change may have been made.
 */
void write_start(struct worker *worker, struct write *write);
