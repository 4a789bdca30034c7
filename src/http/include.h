/* ?include=brand,skus.stock as a tree: the relations that a compound response follows. No I/O. */
#pragma once

#include "entity/entity.h"

#define INCLUDE_MAX_DEPTH 4
#define INCLUDE_MAX_RELATIONS 32

struct branch {
    struct entity *entity;
    const struct call *relation; /* NULL for the root */
    const struct branch *parent;
    size_t depth;
    struct branch *first_child; /* in the order asked */
    struct branch *next;
    /* include_bind sets these. */
    const struct table *table;
    struct parts from; /* the columns of the parent's row that give this branch's id */
};

struct include {
    struct branch branches[1 + INCLUDE_MAX_RELATIONS]; /* the root comes first */
    size_t count;
};

/*
 * Builds the tree from `text`: paths of relations joined by dots, with commas between paths. A
 * repeated relation shares one branch. Each branch gets its flattened relations, and one at which a
 * path ends gets its default includes, unless it has its own entity above it. Empty text that has
 * data asks for none of those. `include` need not be initialized, and holds nothing to free.
 *
 * Returns false with `error` for an unknown relation, or past a limit above. The error suggests no
 * relation that needs a token. The caller has to authorize each branch.
 */
MUST_CHECK bool include_parse(struct include *include, const struct entities *entities,
                              struct entity *root, struct span text, struct error *error);

/*
 * Sets each branch's `table` and `from`. Every branch's entity must have been described. Returns
 * false with `error` if a relation does not fit the tables' columns.
 */
MUST_CHECK bool include_bind(struct include *include, struct error *error);
