/*
 * The keeper passes on each table's description, so that no worker waits for MySQL to get it. These
 * take an [entity], whose lists go with it.
 */
#pragma once

#include "cache/backends.h"

/* Shares `table`, which MySQL had at `valid_at` or later. */
void description_share(struct health *health, const struct entity *entity,
                       const struct table *table, int64_t valid_at);

/*
 * Has the entity adopt the shared description, if the keeper has confirmed that since this process
 * last asked MySQL itself. Waiting for a new description would not do:
 *
 *   ALTER drops a column. A worker's SELECT fails, and the worker describes the table.
 *   ALTER adds the column again. The keeper looks, and finds the table as it always was.
 */
void description_adopt(struct health *health, struct entity *entity);

/* Keeps the part that is used in Redis, for a node that starts while MySQL is away. Both block. */
void description_save(struct backends *backends, const struct entity *entity);
void description_recall(struct backends *backends, struct entity *entity);
