/* The keeper passes on each table's description, so that no worker waits for MySQL to get it. */
#pragma once

#include "entity/entity.h"
#include "shm/node.h"

void description_share(struct node *node, const struct entity *entity);

/* Has the entity adopt the shared description if its hash differs from `*last_adopted`. */
void description_adopt(struct node *node, struct entity *entity, uint64_t *last_adopted);
