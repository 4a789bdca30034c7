/* The settings that name columns: `columns`, `key`, `by`, `order` and `relations`. */
#pragma once

#include "base/texts.h"

/* In a key, a `by` or an `order`. It is InnoDB's limit for an index. */
#define COLUMNS_MAX_PARTS 16

/* Reads names with commas. One that has a comma stands in backquotes. */
void columns_parse(struct texts *names, struct span text);

struct order {
    struct texts columns;
    uint32_t descending; /* a bit for each */
};

/* "price desc, id" */
MUST_CHECK bool columns_parse_order(struct order *order, struct span text, struct error *error);

struct relation {
    char *field;
    char *name;           /* of the entity, list or lookup that it leads to */
    size_t target;        /* the index of that, once the whole file has been read */
    struct texts columns; /* of this row, which give its id */
};

struct relations {
    struct relation *items;
    size_t count;
};

/* "brand(brand_id), parent: category(parent_id)". Free them whatever the result. */
MUST_CHECK bool columns_parse_relations(struct relations *relations, struct span text,
                                        struct error *error);
void columns_free_relations(struct relations *relations);
