/* What a thread that may block needs: its own connections, and its node. */
#pragma once

#include "cache/node.h"
#include "db/db.h"
#include "redis/redis.h"

struct stores {
    struct node *node;
    struct health *health;
    bool obeys_breakers;
    struct redis *redis;
    struct db *db;
    struct error error; /* why the last step failed, for the operator */
};

/* The keeper, like a command, tries a store whatever the breakers say, and takes any Redis. */
enum stores_user {
    STORES_WORKER,
    STORES_KEEPER
};

/* Call both on the thread that uses the stores. Nothing connects until it is needed. */
void stores_open(struct stores *stores, const struct config *config, struct node *node,
                 enum stores_user user);
void stores_close(struct stores *stores);

/* Is the breaker, FAULT_REDIS or FAULT_MYSQL, open for this thread? */
bool stores_must_spare(const struct stores *stores, enum fault breaker);

/* redis_wait, with a failure noted. */
MUST_CHECK bool stores_wait(struct stores *stores);

/* Each notes that the last call on its store failed, which may open its breaker. Returns false. */
bool stores_redis_failed(struct stores *stores);
bool stores_mysql_failed(struct stores *stores);

/* Can this user take a lock and run a script? It leaves nothing behind. */
MUST_CHECK bool stores_try_redis(struct stores *stores, const struct entity_config *entity);

/* Makes sure that `entity->table` is there. */
MUST_CHECK bool stores_describe(struct stores *stores, struct entity *entity);
