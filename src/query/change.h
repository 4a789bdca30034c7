/*
 * A change to one row, and the one function that says what it invalidates. Both feeds and the
 * writes through the API go through it. A change need not know everything:
 *
 *   UPDATE of review 7        knows id and product_id, so review 7 and that product's version go
 *   DELETE of product 3       cascades into reviews of which only product_id is known, so that
 *                             product's version goes, and the reviews by id are flushed
 *   TRUNCATE review           knows nothing, so the reviews and all that read them are flushed
 */
#pragma once

#include "entity/entity.h"
#include "query/invalidations.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER
};

enum value {
    VALUE_UNKNOWN,
    VALUE_NULL,
    VALUE_KNOWN,
    VALUE_RAW /* text, as its bytes in the column's character set */
};

/* Embed this in a struct that holds the values, in whatever form they came. */
struct change {
    bool has_row[2];  /* by side: an insertion has no row before, and a deletion none after */
    enum cause cause; /* what to report if an unknown value makes a flush necessary */
    /*
     * With VALUE_KNOWN or VALUE_RAW, has appended the column's value in the form that
     * id_from_values expects. `column` is one of `table`, which describes the changed table for an
     * entity, a list or an input. If the function is NULL, no value is known.
     */
    enum value (*read)(const struct change *change, enum side side, const struct table *table,
                       const struct column *column, struct buf *out);
    /*
     * Is it certain that each column of `table` with `is_watched` has kept its bytes? The bytes
     * count, because 'iphone' equals 'iPhone' in SQL. It is asked only of an update, and may be
     * NULL.
     */
    bool (*keeps)(const struct change *change, const struct table *table);
};

/*
 * Adds what the change invalidates of `entity` and, if that is an [entity], of the lists and inputs
 * that read it. An entity loses the ids that the row had before and has after, and the others lose
 * the versions. Where those have text, what is added is a spelling (query/spelling.h). If a value
 * is not known, there is a flush instead. What uses none of the changed columns is left alone. What
 * has not been described is flushed, since another node may be caching it.
 */
void change_invalidate(const struct change *change, const struct entity *entity,
                       struct invalidations *out);

/*
 * Does the same for a change that is known only by an id, as in a purge. The entity must have been
 * described. A row that is named only by its id may be in any list, so those are flushed.
 */
void change_invalidate_id(const struct entity *entity, const char *id, struct invalidations *out);

/* Does the same for a change of which nothing is known. */
static inline void change_flush(const struct entity *entity, enum cause cause,
                                struct invalidations *out)
{
    change_invalidate(&(struct change){{true, true}, .cause = cause}, entity, out);
}
