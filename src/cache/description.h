/*
 * The keeper passes on each table's description, so that no worker waits for MySQL to get it. These
 * take an [entity], whose lists go with it.
 */
#pragma once

#include "cache/backends.h"

void description_share(struct health *health, const struct entity *entity);

/* Has the entity adopt the shared description if its hash differs from `*last_adopted`. */
void description_adopt(struct health *health, struct entity *entity, uint64_t *last_adopted);

/* Keeps the part that is used in Redis, for a node that starts while MySQL is away. Both block. */
void description_save(struct backends *backends, const struct entity *entity);
void description_recall(struct backends *backends, struct entity *entity);
