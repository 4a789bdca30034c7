/*
 * What a read asks of a list or a query, and how that is written in an id. Whatever is not required
 * follows a semicolon, in this order, and is left out where it is the default:
 *
 *   /goods/7?size=20&max=99.50&current=3&sort=price   7;max=99.5;sort=price;current=3;size=20
 *
 * So each page and each order is one more id, and needs no mechanism of its own.
 */
#pragma once

#include "entity/id.h"

/* All zeros asks for the first page, with no value given. */
struct arguments {
    /* For each of `table->params`, as MySQL prints it. A span with no data is not given, or null.
     */
    struct span values[COLUMNS_MAX_PARTS];
    size_t sort;      /* see struct sorts */
    size_t current;   /* the page, from 1; or 0 */
    size_t size;      /* or 0 for the limit */
    struct buf bytes; /* what arguments_read has decoded */
};

/* For table.c: sets `params` and `id` of a table that has its `by`. Fails on a bad default. */
MUST_CHECK bool arguments_add_params(struct table *table, struct error *error);

/*
 * Overwrites `arguments` with what an id says, in any form that id_from_url takes. The values are
 * not checked. Call arguments_free whatever the result.
 */
MUST_CHECK bool arguments_read(struct arguments *arguments, const struct table *table,
                               struct span text, bool is_encoded, struct error *error);

/*
 * The same for a normalized id, but the defaults are filled in, those of `current` and `size` too.
 * Fails if the id is not valid.
 */
MUST_CHECK bool arguments_of_id(struct arguments *arguments, const struct table *table,
                                const char *id);

/*
 * Sets `sort`, `current` or `size` from a parameter's text, if `name` is one of those that the
 * table takes. Returns false if not; `*is_valid` says whether the value is, and `error` why not.
 */
bool arguments_set_page(struct arguments *arguments, const struct table *table, struct span name,
                        struct span value, bool *is_valid, struct error *error);

/* Fails if the page ends after CONFIG_MAX_ROW. */
MUST_CHECK bool arguments_check_page(const struct entity_config *config,
                                     const struct arguments *arguments, struct error *error);

/* Checks the arguments, and overwrites `id`. Unless the result is ID_MADE, `error` names the fault.
 */
enum id_result arguments_to_id(struct buf *id, const struct table *table,
                               const struct arguments *arguments, struct error *error);

/* Puts the name and the type of a query's parameter before `error`. */
void arguments_blame(const struct table *table, const struct column *param, struct error *error);

void arguments_free(struct arguments *arguments);
