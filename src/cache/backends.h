/*
 * One blocking thread's own connections to Redis and MySQL, with the node's shared state. Only that
 * thread may use them. A function that fails leaves the reason in `backends->error`.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "redis/redis.h"
#include "shm/node.h"

struct backends {
    struct node *node;
    struct health *health;
    /*
     * Which thread this is. The keeper's threads do not wait for a locked table, so that error is
     * expected there, and is logged only for ROLE_CLIENT.
     */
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

/*
 * Call both on the thread that uses the backends. Opening does not connect: each connection is made
 * on first use. `config`, `node` and `health` are borrowed until backends_close. The role starts as
 * ROLE_CLIENT.
 */
void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   struct health *health);
void backends_close(struct backends *backends);

/*
 * Is MySQL's breaker open, so that this thread must not try MySQL? Always false in a command, which
 * has no keeper. Redis needs no such check, because the Redis client obeys its breakers itself.
 */
bool backends_mysql_is_down(const struct backends *backends);

/* Returns false if backends_mysql_is_down, and then says so in `backends->error`. */
MUST_CHECK bool backends_need_mysql(struct backends *backends);

/* Sends the queued Redis commands and blocks for their replies. False if any command failed. */
MUST_CHECK bool backends_wait(struct backends *backends);

/*
 * Like backends_wait for a batch of `count` commands, but a command that a cluster redirected does
 * not count as a failure. redis_reply returns NULL for such a command.
 */
MUST_CHECK bool backends_wait_or_redirect(struct backends *backends, size_t count);

/* Copies the Redis client's last error to `backends->error`. Always returns false. */
bool backends_redis_failed(struct backends *backends);

/*
 * Copies MySQL's last error to `backends->error`. Opens MySQL's breaker if the error means that the
 * server is down, and may log any other error. Always returns false.
 */
bool backends_mysql_failed(struct backends *backends);

/*
 * Checks that the Redis user can take the entity's locks and run a script. Until they have passed
 * once, it also checks the proxy (cache/layout.h) and tries each script and kind of command that a
 * node needs. It blocks, and leaves no key behind, except that after a failure a trial lock may
 * last a few seconds.
 */
MUST_CHECK bool backends_try_redis(struct backends *backends, const struct entity_config *entity);

/*
 * Makes sure that `entity->table` is set. If it is not set yet, this blocks on MySQL. A table that
 * is set already is not checked for an ALTER.
 */
MUST_CHECK bool backends_describe(struct backends *backends, struct entity *entity);
