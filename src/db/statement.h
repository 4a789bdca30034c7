/*
 * Writes the SQL of a list, a lookup or a query. Every value is bound. For the input
 * `r: review(product_id = :product)`, "SELECT r.stars FROM r" becomes
 *
 *   SELECT r.stars FROM (SELECT stars FROM review WHERE product_id = ? AND <its where>) r
 *   ORDER BY <its order>, 1 LIMIT ?, ?
 *
 * Both servers merge such a derived table into the query, and use its indexes.
 */
#pragma once

#include "db/match.h"
#include "entity/arguments.h"

/* The values for one id. */
struct question {
    struct arguments arguments; /* from arguments_of_id */
    char now[sizeof "2021-12-22T18:10:39"];
    /*
     * Ties are broken by the first column alone, so that an index can give the order. The page then
     * comes with the row before it and the row after it. It is right if no row has the first column
     * of its neighbour.
     */
    bool trusts_key;
};

/* Is the first column of a [query]'s result the key of an input, as `trusts_key` needs? */
bool statement_starts_with_key(const struct table *table);

/* Fills in values of the right types, for a statement whose rows do not matter. */
void statement_make_sample(struct question *question, const struct entity_config *config);

/* Appends a select list of the published columns, in the form that row_encode expects. */
void statement_add_columns(struct buf *sql, const struct table *table);

/*
 * Appends the SELECT of the question's page, which asks for one row too many, to see whether more
 * follow. A list's rows start with `place`, and with `is_padding` there are none.
 */
void statement_add_page(struct match *match, const struct table *table,
                        const struct question *question, size_t place, bool is_padding);

/*
 * Rearranges a row of a [query]'s page into `cells`, which gets one for each column of the table,
 * as row_encode expects them.
 */
void statement_find_cells(const struct table *table, const struct span *row, struct span *cells);

/* Appends the SELECT that counts the rows of all pages. */
void statement_add_total(struct match *match, const struct table *table,
                         const struct question *question);

/* Appends a SELECT that has no rows, and a [query]'s columns as its SQL gives them. */
void statement_add_shape(struct match *match, const struct entity_config *query,
                         const struct table *const *inputs);
