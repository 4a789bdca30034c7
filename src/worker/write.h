/* Changing a row: commit it, revoke its entries, and only then acknowledge. */
#pragma once

#include "worker/touched.h"

/* The caller embeds this in its request, and fills in the first seven fields. The entity has been
 * described. */
struct write {
    struct entity *entity;
    enum modify_kind kind;
    struct buf *id;       /* given for a delete or a patch; set for the others */
    struct span body;     /* JSON, unless it is a delete */
    struct span if_match; /* the header, or nothing */
    struct span if_none_match;
    void (*done)(struct write *write); /* called once, at once or later */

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
};

/* Hands the write to a loader thread, or refuses it. It never blocks. */
void write_start(struct worker *worker, struct write *write);
