#include "cache/stores.h"

#include "base/log.h"
#include "db/select.h"
#include "redis/keys.h"
#include "redis/scripts.h"

void stores_open(struct stores *stores, const struct config *config, struct node *node,
                 enum stores_user user)
{
    struct health *health = node_health(node);
    *stores =
        (struct stores){.node = node,
                        .health = health,
                        .obeys_breakers = user == STORES_WORKER,
                        .redis = redis_new(&config->redis, NULL,
                                           user == STORES_WORKER ? &health->redis_identity : NULL),
                        .db = db_new(&config->mysql)};
}

void stores_close(struct stores *stores)
{
    redis_free(stores->redis);
    db_free(stores->db);
}

bool stores_must_spare(const struct stores *stores, enum fault breaker)
{
    return stores->obeys_breakers && health_has(stores->health, breaker);
}

bool stores_wait(struct stores *stores)
{
    return redis_wait(stores->redis) || stores_redis_failed(stores);
}

bool stores_redis_failed(struct stores *stores)
{
    health_raise(stores->health, FAULT_REDIS, redis_error(stores->redis));
    return failure(&stores->error, "Redis: %s", redis_error(stores->redis));
}

bool stores_mysql_failed(struct stores *stores)
{
    /* A worker's other threads may have connections. Without the keeper's, the feed stands still.
     */
    if (db_fault(stores->db) == DB_AWAY ||
        (db_fault(stores->db) == DB_CROWDED && !stores->obeys_breakers))
        health_raise(stores->health, FAULT_MYSQL, db_error(stores->db));
    else if (stores->health->is_kept)
        log_seldom("MySQL: %s", db_error(stores->db));
    return failure(&stores->error, "MySQL: %s", db_error(stores->db));
}

bool stores_try_redis(struct stores *stores, const struct entity_config *entity)
{
    struct keys keys;
    keys_for(&keys, entity, -1); /* no row has this id */
    redis_queue(stores->redis, keys.lock, "SET %s trial PX 1000", keys.lock);
    redis_queue(stores->redis, keys.lock, "EVALSHA %s 3 %s %s %s %s %s", script_revoke.sha,
                keys.lock, keys.plain, keys.hot, KEYS_CHANNEL, keys.notice);
    return stores_wait(stores);
}

bool stores_describe(struct stores *stores, struct entity *entity)
{
    return entity->table || select_description(stores->db, entity) || stores_mysql_failed(stores);
}
