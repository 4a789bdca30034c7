/*
 * How a record of the log names the entries that a change touches. There is one record for each
 * change, whatever lists the entity has.
 *
 *   old_id, new_id    the key, if it is one integer
 *   old_key, new_key  " TAG=HEX" for each column of another key, or of a list's `by`; "-" is NULL
 *   keyed_by          NULL from a trigger. Otherwise it names the one entity or list that the
 *                     record is for, and new_key is an id of that, or NULL for all.
 *
 * A tag is a hash of a column's name and of how it is spelled. So a reader finds its own columns in
 * the record of any trigger, or knows that it has to revoke everything.
 */
#pragma once

#include "entity/entity.h"

#define RECORD_COLUMNS "old_id, new_id, old_key, new_key, keyed_by"

/* Appends " TAG=" for each column that the entity and its lists need. They have been described. */
void record_add_tags(struct buf *out, const struct entity *entity);

/* Appends SQL for old_key or new_key, as `row` is "OLD." or "NEW.". False if none is needed. */
bool record_add_keys(struct buf *sql, const struct entity *entity, const char *row);

/* Does `text`, which is tags or a trigger's SQL, have each tag that this table's ids need? */
bool record_covers(struct span text, const struct table *table);

int64_t record_keyed_by(const struct entity *entity);

/* Adds the entity's ids that RECORD_COLUMNS name. False if any of its entries may have changed. */
MUST_CHECK bool record_read(const struct entity *entity, const struct span *cells,
                            struct texts *ids);
