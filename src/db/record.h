/*
 * How a record in the change table names the entries that a change touches. There is one record for
 * each change, however many lists the entity has.
 *
 *   old_id, new_id    the key, if it is one integer
 *   old_key, new_key  " TAG=HEX" for each column of another key, or of a list's `by`; "-" is NULL
 *   keyed_by          NULL from a trigger. Otherwise it names the one entity or list that the
 *                     record is for, and new_key is one of its ids, or NULL for all of them.
 *
 * A tag is a hash of a column's name and kind, which decides how its values are encoded. So
 * whichever trigger wrote a record, a reader either finds its own columns there or knows that it
 * must flush.
 */
#pragma once

#include "entity/entity.h"

#define RECORD_COLUMNS "old_id, new_id, old_key, new_key, keyed_by"

/*
 * Appends " TAG=" for each column that the ids of the entity and its lists need. The entity must be
 * a described source. A list that does not fit it (entity_fits_source) is left out.
 */
void record_add_tags(struct buf *out, const struct entity *entity);

/*
 * Appends the SQL expression with which a trigger fills old_key (`row` is "OLD.") or new_key
 * ("NEW."). Returns false, and appends nothing, if no column needs a tag. It covers the same
 * columns as record_add_tags, and also needs a described source.
 */
bool record_add_keys(struct buf *sql, const struct entity *entity, const char *row);

/* Does `text`, a list of tags or a trigger's SQL, have every tag that this table's ids need? */
bool record_covers(struct span text, const struct table *table);

/* Returns the value of keyed_by that stands for this entity or list. */
int64_t record_keyed_by(const struct entity *entity);

/*
 * Adds to `ids` the entity's ids that one record names. `cells` are the record's RECORD_COLUMNS.
 * Returns false if the record is a gap for this entity: any of its entries may have changed. The
 * entity must be described, and the ids may repeat.
 */
MUST_CHECK bool record_read(const struct entity *entity, const struct span *cells,
                            struct texts *ids);
