#include "cache/backends.h"

#include "base/log.h"
#include "db/select.h"
#include "redis/scripts.h"

void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   bool obeys_breakers)
{
    *backends = (struct backends){node, &node->health, .obeys_breakers = obeys_breakers};
    backends->redis =
        redis_new(&config->redis, NULL, obeys_breakers ? &node->health.redis_identity : NULL);
    backends->db = db_new(&config->mysql);
}

void backends_close(struct backends *backends)
{
    redis_free(backends->redis);
    db_free(backends->db);
}

bool backends_breaker_is_open(const struct backends *backends, enum fault breaker)
{
    return backends->obeys_breakers && health_has(backends->health, breaker);
}

bool backends_wait(struct backends *backends)
{
    return redis_wait(backends->redis) || backends_redis_failed(backends);
}

bool backends_redis_failed(struct backends *backends)
{
    health_raise(backends->health, FAULT_REDIS, redis_error(backends->redis));
    return failure(&backends->error, "Redis: %s", redis_error(backends->redis));
}

bool backends_mysql_failed(struct backends *backends)
{
    /* A crowded MySQL counts as away only for the keeper: the feed has no other connection. */
    if (db_fault(backends->db) == DB_AWAY ||
        (db_fault(backends->db) == DB_CROWDED && !backends->obeys_breakers))
        health_raise(backends->health, FAULT_MYSQL, db_error(backends->db));
    else if (backends->health->has_keeper)
        log_seldom("MySQL: %s", db_error(backends->db));
    return failure(&backends->error, "MySQL: %s", db_error(backends->db));
}

bool backends_try_redis(struct backends *backends, const struct entity_config *entity)
{
    struct keys keys;
    keys_for(&keys, entity, -1); /* no row has this id */
    redis_queue(backends->redis, keys.lock, "SET %s trial PX 1000", keys.lock);
    redis_queue(backends->redis, keys.lock, SCRIPT_FORMAT, SCRIPT_VALUES(script_revoke, keys));
    return backends_wait(backends);
}

bool backends_describe(struct backends *backends, struct entity *entity)
{
    return entity->table || select_description(backends->db, entity) ||
           backends_mysql_failed(backends);
}
