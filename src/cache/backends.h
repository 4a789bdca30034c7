/* A blocking thread's own connections to the two backends, Redis and MySQL, and its node. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "redis/redis.h"
#include "shm/node.h"

struct backends {
    struct node *node;
    struct health *health;
    /* A keeper's threads do not wait for a locked table, so meeting one is no news. */
    enum role {
        ROLE_CLIENT,
        ROLE_FEED,
        ROLE_MAINTENANCE,
        ROLE_SURVEY
    } role;
    struct redis *redis;
    struct db *db;
    bool has_tried_commands;
    struct error error; /* why the last step failed, for the operator */
};

/* Call both on the thread that uses the backends. Nothing connects until it is needed. */
void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   struct health *health);
void backends_close(struct backends *backends);

/* Must this thread leave MySQL alone? The Redis client sees to Redis's breakers itself. */
bool backends_mysql_is_down(const struct backends *backends);

/* Sends the Redis batch and waits for it. A failure goes through backends_redis_failed. */
MUST_CHECK bool backends_wait(struct backends *backends);

/* The same for a batch of `count` commands, of which those that were redirected are no failure. */
MUST_CHECK bool backends_wait_or_redirect(struct backends *backends, size_t count);

/* Each records that its backend's last call failed. MySQL's may open its breaker. Returns false. */
bool backends_redis_failed(struct backends *backends);
bool backends_mysql_failed(struct backends *backends);

/*
 * Checks that the Redis user can take the entity's locks and run a script. The first call also
 * tries each script and sort of command that a node needs. It leaves no key behind.
 */
MUST_CHECK bool backends_try_redis(struct backends *backends, const struct entity_config *entity);

/* Describes the entity's table, unless `entity->table` is there already. */
MUST_CHECK bool backends_describe(struct backends *backends, struct entity *entity);
