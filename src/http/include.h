/* ?include=brand,skus.stock as a tree: which relations of which rows a page wants. */
#pragma once

#include "entity/entity.h"

#define INCLUDE_MAX_DEPTH 4
#define INCLUDE_MAX_RELATIONS 32

struct branch {
    struct entity *entity;
    const struct relation *relation; /* NULL for the root */
    size_t depth;
    struct branch *first_child; /* in the order asked */
    struct branch *next;
    /* include_bind sets these. */
    const struct table *table;
    struct parts from; /* the columns of the parent's rows that give its id */
};

struct include {
    struct branch branches[1 + INCLUDE_MAX_RELATIONS]; /* the root comes first */
    size_t count;
};

/* `text` is paths with commas between them. An error names no relation that needs a token. */
MUST_CHECK bool include_parse(struct include *include, const struct entities *entities,
                              struct entity *root, struct span text, struct error *error);

/* Finds the columns of each relation. Every branch's entity has been described. */
MUST_CHECK bool include_bind(struct include *include, struct error *error);
