#include "cache/backends.h"

#include "base/log.h"
#include "db/select.h"
#include "redis/scripts.h"

void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   struct health *health)
{
    *backends = (struct backends){node, .health = health};
    backends->redis = redis_new(&config->redis, NULL, health->has_keeper ? health : NULL);
    backends->db = db_new(&config->mysql);
}

void backends_close(struct backends *backends)
{
    redis_free(backends->redis);
    db_free(backends->db);
}

bool backends_mysql_is_away(const struct backends *backends)
{
    return backends->health->has_keeper && health_is_open(backends->health, BREAKER_MYSQL);
}

bool backends_wait(struct backends *backends)
{
    return redis_wait(backends->redis) || backends_redis_failed(backends);
}

bool backends_wait_or_redirect(struct backends *backends, size_t count)
{
    if (backends_wait(backends))
        return true;
    for (size_t place = 0; place < count; place++)
        if (redis_outcome(backends->redis, place) > REDIS_REDIRECTED)
            return false;
    return true;
}

bool backends_redis_failed(struct backends *backends)
{
    return failure(&backends->error, "Redis: %s", redis_error(backends->redis));
}

bool backends_mysql_failed(struct backends *backends)
{
    enum db_fault fault = db_fault(backends->db);
    /* A crowded MySQL counts as away only for the feed, which has no other connection. */
    if (fault == DB_AWAY || (fault == DB_CROWDED && backends->role == ROLE_FEED))
        health_open(backends->health, BREAKER_MYSQL, db_error(backends->db));
    else if (backends->health->has_keeper && (fault != DB_BUSY || backends->role == ROLE_CLIENT))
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
