/* The orders of a list or a query: its `order`, and each `order.NAME`. */
#pragma once

#include "config/columns.h"
#include "config/sql.h"

#define SORTS_MAX_NAMED 16

struct sort {
    char *name;
    struct order order;  /* a list's */
    struct sql_text sql; /* a query's */
};

/* The `order.NAME` settings. A sort's number is its index plus 1, and 0 stands for `order`. */
struct sorts {
    struct sort *items;
    size_t count;
};

/* Adds a sort that has only its name. Returns NULL if the name is invalid, taken or one too many.
 */
struct sort *sorts_add(struct sorts *sorts, const char *name, struct error *error);

/* Sets `*number` to that of the sort with exactly this name. On failure, `error` lists the names.
 */
MUST_CHECK bool sorts_find(const struct sorts *sorts, struct span name, size_t *number,
                           struct error *error);

/* Frees the contents, and leaves `sorts` zeroed. */
void sorts_free(struct sorts *sorts);
