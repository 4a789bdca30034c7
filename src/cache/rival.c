#include "cache/rival.h"

#include "base/clock.h"
#include "cache/lease.h"

#define RECHECK_PAUSE 100

/*
 * Returns the remaining TTL of the heartbeat of another database that holds the entity's lease, and
 * describes that database in `error`. Returns 0 if there is none, or if Redis fails.
 */
static int64_t find_rival(struct redis *redis, const struct entity_config *entity, size_t primary,
                          uint64_t server, const char *excused, struct error *error)
{
    struct lease lease;
    struct key key = lease_key(entity, redis_topology(redis), primary);
    redis_queue(redis, key.text, "MGET %s", key.text);
    if (!redis_wait(redis) || !lease_read(&lease, redis_text(redis_reply(redis, 0)->element[0])))
        return 0;
    key = lease_heartbeat_key(entity->redis, redis_topology(redis), primary, lease.scope);
    redis_queue(redis, key.text, "MGET %s", key.text);
    redis_queue(redis, key.text, "PTTL %s", key.text);
    if (!redis_wait(redis))
        return 0;
    struct span database = redis_text(redis_reply(redis, 0)->element[0]);
    uint64_t its_server = 0;
    if (!span_to_unsigned(span_cut(&database, ' '), UINT64_MAX, &its_server) ||
        (excused && span_equals(database, span_of(excused))))
        return 0;
    bool has_same_name = span_equals(database, span_of(entity->mysql->database));
    if (has_same_name && (!server || server == its_server))
        return 0;
    failure(error,
            "a running node uses the Redis keys of [entity %s] for the database %.*s%s; give each "
            "database a [redis] prefix of its own",
            entity->name, SPAN_FORMAT(database), has_same_name ? " of another MySQL server" : "");
    return MAX(redis_reply(redis, 1)->integer, 0);
}

bool rival_check(const struct config *config, uint64_t server, const char *excused,
                 struct error *error)
{
    struct redis *redis = redis_new(&config->redis, NULL, NULL);
    const struct topology *topology = redis_topology(redis);
    int64_t ttl = 0;
    /* Every primary has the same leases, so the first that replies is enough. */
    size_t primary = 0;
    for (; primary < topology->count; primary++) {
        if (topology->primaries[primary].has_slots) {
            redis_queue_on(redis, redis_line(redis, primary), "PING");
            if (redis_wait(redis))
                break;
        }
    }
    for (size_t i = 0; primary < topology->count && i < config->source_count && !ttl; i++) {
        int64_t before = LEASE_TTL + 1;
        while ((ttl = find_rival(redis, &config->entities[i], primary, server, excused, error)) &&
               ttl < before) {
            before = ttl;
            clock_sleep(RECHECK_PAUSE);
        }
    }
    redis_free(redis);
    return !ttl;
}
