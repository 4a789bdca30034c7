#include "cache/backends.h"

#include "base/log.h"
#include "cache/layout.h"
#include "db/select.h"
#include "redis/scripts.h"

static_assert(CONFIG_MAX_ENTITIES <= HEALTH_MAX_ENTITIES, "each entity has a sync state");

void backends_open(struct backends *backends, const struct config *config, struct node *node,
                   struct health *health)
{
    *backends = (struct backends){node, .health = health};
    backends->redis = redis_new(&config->redis, NULL, health->has_keeper ? health : NULL);
    backends->db = db_new(&config->mysql);
    db_keep_to_server(backends->db, &health->server);
}

void backends_close(struct backends *backends)
{
    redis_free(backends->redis);
    db_free(backends->db);
}

bool backends_mysql_is_down(const struct backends *backends)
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

bool backends_need_mysql(struct backends *backends)
{
    return !backends_mysql_is_down(backends) || failure(&backends->error, "MySQL is down");
}

bool backends_mysql_failed(struct backends *backends)
{
    enum db_fault fault = db_fault(backends->db);
    /*
     * Too many connections, or a statement without a reply, may be this thread's own trouble. So
     * only the feed thread, whose statements are quick and frequent, takes either for an outage.
     */
    if (db_is_unreachable(fault) &&
        (backends->role == ROLE_FEED || (fault == DB_DOWN && !db_was_slow(backends->db))))
        health_open(backends->health, BREAKER_MYSQL, db_error(backends->db));
    else if (backends->health->has_keeper &&
             (fault != DB_BUSY || (backends->role == ROLE_CLIENT && !db_gave_up(backends->db))))
        log_seldom("MySQL: %s", db_error(backends->db));
    return failure(&backends->error, "MySQL: %s", db_error(backends->db));
}

/*
 * Tries each script and command that a node needs. Each is sent in a batch of its own, so that the
 * error can name the command even if a proxy refuses it by closing the connection.
 */
static bool try_commands(struct redis *redis, const char *key, struct error *error)
{
    /* None of these creates a key. */
    static const char *const commands[] = {
        "GET %s",
        "MGET %s",
        "EXISTS %s",
        "PTTL %s",
        "PEXPIRE %s 1",
        "ZADD %s XX 0 0",
        "ZREM %s 0",
        "ZSCORE %s 0",
        "ZCARD %s",
        "ZRANGE %s 0 0",
        "ZRANGEBYSCORE %s 0 0",
        "SCAN 0 MATCH %s COUNT 1",
    };
    /* This first command keeps an unreachable server from being reported as lacking a command. */
    redis_queue(redis, key, "DEL %s", key);
    if (!redis_wait(redis))
        return failure(error, "%s", redis_error(redis));
    for (const struct script *const *script = scripts; *script; script++) {
        redis_queue(redis, key, "SCRIPT LOAD %s", (*script)->source);
        if (!redis_wait(redis))
            return failure(error, "%s. A node needs SCRIPT LOAD", redis_error(redis));
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        redis_queue(redis, key, commands[i], key);
        if (!redis_wait(redis))
            return strstr(redis_error(redis), "OOM ")
                       ? failure(error, "%s", redis_error(redis))
                       : failure(error, "%s. A node needs %.*s", redis_error(redis),
                                 (int)strcspn(commands[i], " "), commands[i]);
    }
    return true;
}

static bool try_server(const struct entity_config *entity, struct error *error)
{
    struct redis *redis = redis_new(entity->redis, NULL, NULL);
    struct key key = keys_for_entity(entity, "probe");
    enum layout_verdict verdict = layout_check_proxy(redis, entity, error);
    /* A script's error may not name the missing command, so an error from try_commands wins. */
    bool works = verdict != LAYOUT_CLASHES && try_commands(redis, key.text, error) &&
                 verdict == LAYOUT_AGREES;
    redis_free(redis);
    return works || failure(error, "Redis: %s", error->text);
}

bool backends_try_redis(struct backends *backends, const struct entity_config *entity)
{
    if (!backends->has_tried_commands && !try_server(entity, &backends->error))
        return false;
    backends->has_tried_commands = true;
    struct keys keys;
    keys_for(&keys, entity, ID_OF_NONE);
    redis_queue(backends->redis, keys.lock, "SET %s trial PX 1000", keys.lock);
    redis_queue(backends->redis, keys.lock, SCRIPT_FORMAT, SCRIPT_VALUES(script_invalidate, keys));
    return backends_wait(backends);
}

bool backends_describe(struct backends *backends, struct entity *entity)
{
    return entity->table || describe_table(backends->db, entity) || backends_mysql_failed(backends);
}
