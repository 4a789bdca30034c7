/* Following a relation from a row to the id of its target. No I/O. */
#pragma once

#include "entity/arguments.h"

/* Beside an included list `skus` stand the fields `skusMore` and `skusTotal`. */
#define RELATION_MORE "More"
#define RELATION_TOTAL "Total"

/*
 * Fills `from` with the column of `table` for each of the relation's terms, or NULL for a term that
 * is no column. `target` is the table that the relation leads to. Fails if the target's key has
 * another number of parts, if a column is not published, if a constant is not of its type, or if
 * the relation's field has the name of another field. The columns' types are not compared.
 */
MUST_CHECK bool relation_bind(const struct table *table, const struct call *relation,
                              const struct table *target, struct parts *from, struct error *error);

/* Does the relation add this field to a row: its own, or one of the two beside a list? */
bool relation_adds_field(const struct call *relation, const struct table *target,
                         struct span field);

/* Does the relation pass on a parameter of its own query? */
bool relation_passes_parameters(const struct call *relation);

/*
 * Overwrites `id` with the id that the relation leads to from `row`. `from` is from relation_bind,
 * and `own` are the arguments that `row` was read with, if the relation passes any on. A column
 * that is NULL gives ID_INVALID.
 */
enum id_result relation_follow(struct buf *id, const struct call *relation,
                               const struct table *target, const struct parts *from,
                               struct span row, const struct arguments *own, struct error *error);
