/* An input of a query: the rows of a table that have some columns equal to given values. */
#pragma once

#include "entity/arguments.h"

/* The values of an input's conditions, for one id. */
struct binding {
    /* For each of `input->by`, as id_to_values gives it. A span with no data drops its condition.
     */
    struct span values[COLUMNS_MAX_PARTS];
    bool is_empty; /* a column's type has no such value, so the input has no rows */
    struct buf bytes;
};

/*
 * Overwrites `binding`. `input` is one of a table's `inputs`, and `arguments` are that table's. The
 * caller frees `binding->bytes`.
 */
void input_bind(struct binding *binding, const struct table *input,
                const struct arguments *arguments);

/*
 * Checks that each condition of the query's inputs compares a column with a value of its own type.
 * MySQL would find row 4 for id = '4abc', which no change to row 4 would invalidate.
 */
MUST_CHECK bool input_check_all(const struct entity_config *query,
                                const struct table *const *inputs, struct error *error);
