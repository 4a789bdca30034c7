/*
 * The keeper publishes each table's description (its columns) in shared memory, so that no worker
 * has to wait for MySQL to get it. These functions take an [entity], and cover its lists and inputs
 * too; or a [query], whose sources have to come first.
 */
#pragma once

#include "cache/backends.h"

/*
 * Publishes a copy of `table`'s description to the worker generation. MySQL had that definition at
 * `valid_at` (ms, by clock_steady) or later. Does no I/O.
 *
 * A description larger than about 1/16 of `health->bulletin` is silently dropped, but `valid_at` is
 * still published. Workers may then adopt the previous description as current.
 */
void description_share(struct health *health, const struct entity *entity,
                       const struct table *table, int64_t valid_at);

/*
 * Makes the entity use the published description, if the keeper has confirmed that description
 * since this process last asked MySQL itself. Otherwise, or on failure, the entity stays as it is.
 * A list that does not fit the new description silently keeps its old one. Pointers to the old
 * tables stay valid. Does no I/O.
 *
 * Times are compared because the published text may never change, although a worker's copy is
 * wrong:
 *
 *   ALTER drops a column. A worker's SELECT fails, and the worker describes the table.
 *   ALTER adds the column again. The keeper looks, and finds the table as it always was.
 */
void description_adopt(struct health *health, struct entity *entity);

/*
 * Saves the entity's description to Redis for a day, for a node that starts while MySQL is down. It
 * includes only the columns that the entity, its lists or its inputs publish, or name in `where`,
 * `by` or `order`. `entity->table` must be set. It blocks. A failure only sets `backends->error`.
 */
void description_save(struct backends *backends, const struct entity *entity);

/*
 * Reads the description that description_save left in Redis, makes the entity use it, and publishes
 * it. It blocks. The entity stays as it is if Redis fails, or has no description with all the
 * configured columns.
 */
void description_recall(struct backends *backends, struct entity *entity);
