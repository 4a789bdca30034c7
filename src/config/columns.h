/* The settings that name columns: `columns`, `key`, `by`, `order` and `relations`. */
#pragma once

#include "base/texts.h"

/* The most columns in a `key`, a `by` or an `order`. This is InnoDB's limit for an index. */
#define COLUMNS_MAX_PARTS 16

/*
 * Appends the names in a comma-separated list to `names`. A name that contains a comma has to be in
 * backquotes, and the next backquote ends it. Empty names are skipped, and repeated names are kept.
 */
void columns_parse(struct texts *names, struct span text);

struct order {
    struct texts columns;
    uint32_t descending; /* bit i is set if column i is sorted in descending order */
};

/*
 * Parses an order such as "price desc, id" into a zeroed `order`. Fails on bad syntax, or on more
 * than COLUMNS_MAX_PARTS columns. The caller frees `order->columns`, even after a failure.
 */
MUST_CHECK bool columns_parse_order(struct order *order, struct span text, struct error *error);

struct relation {
    char *field;
    char *name;           /* the entity, list or lookup that the relation leads to */
    size_t target;        /* the index of `name` in config.entities; set by lists_link */
    struct texts columns; /* the columns of this row whose values make the target's id */
};

struct relations {
    struct relation *items;
    size_t count;
};

/*
 * Parses relations such as "brand(brand_id), parent: category(parent_id)" into a zeroed
 * `relations`. Fails on bad syntax, or on a field name that is too long or used twice. It does not
 * check that the targets exist. The target's name is lowercased, but the field's is not. A column
 * list may be empty, and ends at the first ")", even inside backquotes. Call columns_free_relations
 * even after a failure.
 */
MUST_CHECK bool columns_parse_relations(struct relations *relations, struct span text,
                                        struct error *error);

/* Frees the contents, and leaves `relations` zeroed. */
void columns_free_relations(struct relations *relations);
