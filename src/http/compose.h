/*
 * Writes a compound response from the parts that http/compound.c has read.
 *
 * A level keeps its parts in the order in which the response needs them. So they are written in
 * sequence, and parts need no pointers to each other.
 */
#pragma once

#include "entity/row.h"
#include "http/include.h"
#include "worker/query.h"

struct part {
    struct reader reader;
    struct compound *compound;
    const struct branch *branch;
    const char *id; /* NULL if the parent's row has none, as with a NULL */
    size_t at;      /* the offset of its rows in the composition's `text` */
    size_t length;
    size_t count;
    bool has_more; /* it is a list with rows past its page */
    size_t total;
};

struct level {
    struct part *parts;
    size_t count;
    size_t started;
    size_t written;
    /* How far the next part has been written, if `is_open`. */
    bool is_open;
    struct rows rest;
    size_t row_start;           /* in the output */
    const struct branch *child; /* the open row's next relation; NULL between rows */
};

struct composition {
    bool is_batch; /* the first level's parts make an array */
    struct level levels[INCLUDE_MAX_DEPTH + 1];
    struct buf text; /* the rows of all parts */
    struct buf body; /* the response so far, for reply_adopt */
};

struct rows compose_rows(const struct composition *whole, const struct part *part);

/*
 * Appends about TURN_BYTES at most to the body, and returns how many bytes that were. The body is
 * complete once all of the first level's parts are `written`.
 */
size_t compose_step(struct composition *whole);
