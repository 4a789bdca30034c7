#include "cache/lease.h"

#include "base/clock.h"
#include "redis/scripts.h"

#define RECHECK_PAUSE 100

void lease_write(struct buf *out, const struct entity *entity, struct schema_version version,
                 uint64_t server)
{
    buf_printf(out, "%" PRIu64 " %" PRIu64 "|%" PRIu64 " %s", version.output_hash,
               version.table_hash, server, entity->config->mysql->database);
}

static struct key key_of(struct redis *redis, const struct entity_config *entity, size_t primary,
                         const char *name)
{
    return keys_for_primary(entity, redis_topology(redis)->primaries[primary].tag, name);
}

struct key lease_purge_key(struct redis *redis, const struct entity *entity, size_t primary)
{
    return key_of(redis, entity->config, primary, "purged");
}

size_t lease_queue(struct redis *redis, struct redis_line line, const struct entity *entity,
                   const char *mine, bool claims)
{
    const struct topology *topology = redis_topology(redis);
    return redis_queue_on(redis, line, "EVALSHA %s 4 %s %s %s %s %s %d %d", script_lease.sha,
                          key_of(redis, entity->config, line.primary, "lease").text,
                          checkpoint_key(entity, topology, line.primary).text,
                          checkpoint_other_key(entity, topology, line.primary).text,
                          lease_purge_key(redis, entity, line.primary).text, mine, claims,
                          LEASE_TTL);
}

enum service lease_judge(struct span found, struct span mine)
{
    bool has_same_version = span_equals(span_cut(&found, '|'), span_cut(&mine, '|'));
    if (!span_equals(found, mine))
        return SERVICE_OTHER_DATABASE;
    return has_same_version ? SERVICE_ON : SERVICE_OTHER_SCHEMA;
}

/*
 * Returns the remaining TTL of another database's lease on the entity, and describes that lease in
 * `error`. Returns 0 if there is no such lease, or if Redis fails.
 */
static int64_t find_rival(struct redis *redis, const struct entity_config *entity, size_t primary,
                          uint64_t server, const char *excused, struct error *error)
{
    struct key key = key_of(redis, entity, primary, "lease");
    redis_queue(redis, key.text, "MGET %s", key.text);
    redis_queue(redis, key.text, "PTTL %s", key.text);
    if (!redis_wait(redis) || !redis_reply(redis, 0)->element[0]->str)
        return 0;
    struct span database = span_of(redis_reply(redis, 0)->element[0]->str);
    uint64_t its_server = 0;
    span_cut(&database, '|');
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

bool lease_check(const struct config *config, uint64_t server, const char *excused,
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
