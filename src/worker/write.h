/* Changing a row: commit it, revoke its entries, and only then acknowledge. */
#pragma once

#include "db/modify.h"
#include "worker/worker.h"

/* The caller embeds this in its request, and fills in the first five fields. */
struct write {
    struct entity *entity;
    enum modify_kind kind;
    int64_t id;                        /* given for a delete; set for the others */
    struct span body;                  /* JSON, for an update or an insert */
    void (*done)(struct write *write); /* called once, at once or later */

    enum write_result {
        WRITE_DONE,
        WRITE_NO_ROW,
        WRITE_INVALID,
        WRITE_CONFLICT,
        WRITE_UNAVAILABLE,
    } result;
    struct error error; /* for the client, unless the result is WRITE_DONE or WRITE_NO_ROW */

    struct job job;
    struct worker *worker;
    bool is_hot;
};

/* Hands the write to a loader thread, or refuses it. It never blocks. */
void write_start(struct worker *worker, struct write *write);
