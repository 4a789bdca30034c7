/* Turns the rows of one event into changes of a source's table, and adds what those invalidate. */
#pragma once

#include "feed/binlog/rows.h"
#include "feed/subject.h"
#include "query/change.h"

/*
 * For rows of the source's own table, which `own` describes. Rows that cannot be read, or whose
 * table map does not fit the description, flush.
 */
void effects_of_rows(struct rows rows, const struct watched *own, const struct entity *source,
                     struct invalidations *out);

/*
 * For rows of `parent`, on a server that logs no rows for a cascade. Each row that may cascade is a
 * change to the source's table of which only the columns of the parent's link are known.
 */
void effects_of_cascades(struct rows rows, const struct watched *parent,
                         const struct entity *source, struct invalidations *out);
