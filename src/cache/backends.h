/* A blocking thread's own connections to the two backends, Redis and MySQL, and its node. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "redis/redis.h"
#include "shm/node.h"

struct backends {
    struct node *node;
    struct health *health;
    bool obeys_breakers; /* and uses only the Redis that the keeper has checked: true in a worker */
    struct redis *redis;
    struct db *db;
    struct error error; /* why the last step failed, for the operator */
};

/* Call both on the thread that uses the backends. Nothing connects until it is needed. */
void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   bool obeys_breakers);
void backends_close(struct backends *backends);

/* Must this thread leave a backend alone? `breaker` is FAULT_REDIS or FAULT_MYSQL. */
bool backends_breaker_is_open(const struct backends *backends, enum fault breaker);

/* Sends the Redis batch and waits for it. A failure goes through backends_redis_failed. */
MUST_CHECK bool backends_wait(struct backends *backends);

/* Each records that its backend's last call failed, which may open a breaker. Returns false. */
bool backends_redis_failed(struct backends *backends);
bool backends_mysql_failed(struct backends *backends);

/* Checks that the Redis user can take a lock and run a script. It leaves no key behind. */
MUST_CHECK bool backends_try_redis(struct backends *backends, const struct entity_config *entity);

/* Describes the entity's table, unless `entity->table` is there already. */
MUST_CHECK bool backends_describe(struct backends *backends, struct entity *entity);
