/*
 * The body of a record in the change table. There is one record for each change, however many lists
 * the entity has. For example, an update that moves review 7 from product 3 to none:
 *
 *   " -5e1f00aa=7 -c0ffee12=3 +5e1f00aa=7 +c0ffee12=null"
 *
 *   -TAG=VALUE   a column's value before the change; an integer is in decimal, all else in hex
 *   +TAG=VALUE   its value afterwards
 *   + or -       there is a row afterwards or before, even if no value of it follows
 *   =TAG         no column of some entity's or list's watched columns has changed
 *   #ID          the entry with this id has changed, in a purge or a write with no trigger
 *
 * A column's tag is a hash of its name and kind, and the tag of a set of columns is a hash of
 * theirs. Whatever a body lacks is unknown. So a reader either finds its own columns there or
 * flushes, whichever configuration the trigger was made for. An empty body flushes the entity.
 */
#pragma once

#include "feed/subject.h"
#include "query/change.h"

/*
 * Appends " TAG=" for each column that the ids of the entity and its lists need. Here and below,
 * the entity must be a described source, and a list that does not fit it is left out.
 */
void record_add_tags(struct buf *out, const struct entity *entity);

/* Does `text`, a list of tags or a trigger's SQL, have every tag that this table's ids need? */
bool record_covers(struct span text, const struct table *table);

/*
 * Appends the arguments of SQL's CONCAT, each after ", ", that give the values of a trigger's old
 * or new row.
 */
void record_add_row(struct buf *sql, const struct entity *entity, enum side side);

/* Appends the arguments that give an update's =TAGs. A set of all the columns gets none. */
void record_add_kept(struct buf *sql, const struct entity *entity);

/*
 * Fills an empty buffer with the condition that an update has changed no unwatched column, so that
 * its =TAGs are not worth working out. It stays empty unless that is much the cheaper test.
 */
void record_add_shortcut(struct buf *sql, const struct entity *entity);

/*
 * For a trigger on a parent table, appends the arguments that give what is known of the rows of
 * `child` that a deletion, or else an update, cascades into. There may be none.
 */
void record_add_link(struct buf *sql, const struct table *child, const struct link_to_child *link,
                     bool is_deletion);

/* Adds what a record of this entity or list invalidates. `body` may hold anything, or be NULL. */
void record_invalidate(struct span body, const struct entity *entity, struct invalidations *out);
