/* What a thread that may block needs: its own connections, and its node. */
#pragma once

#include "cache/node.h"
#include "db/db.h"
#include "redis/redis.h"

struct stores {
    struct node *node;
    struct redis *redis;
    struct db *db;
    struct error error; /* why the last step failed, for the operator */
};

/* Call both on the thread that uses the stores. Nothing connects until it is needed. */
void stores_open(struct stores *stores, const struct config *config, struct node *node);
void stores_close(struct stores *stores);

/* redis_wait, with a failure noted. */
MUST_CHECK bool stores_wait(struct stores *stores);

/* Notes that the last call on `stores->db` failed. Returns false. */
bool stores_mysql_failed(struct stores *stores);

/* Makes sure that `entity->table` is there. */
MUST_CHECK bool stores_describe(struct stores *stores, struct entity *entity);
