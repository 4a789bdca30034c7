#include "cache/lease.h"

#include <sodium.h>
#include <stdio.h>
#include <xxhash.h>

struct key lease_key(const struct entity_config *entity, const struct topology *topology,
                     size_t primary)
{
    return keys_for_primary(
        entity, primary < topology->count ? topology->primaries[primary].tag : 0, "lease");
}

static bool take_number(struct span *text, uint64_t most, uint64_t *number)
{
    return span_to_unsigned(span_cut(text, ' '), most, number);
}

bool lease_read(struct lease *lease, struct span text)
{
    uint64_t needs_scan = 0;
    uint64_t purged_at = 0;
    bool is_valid = take_number(&text, UINT64_MAX, &lease->epoch.number) &&
                    take_number(&text, 1, &needs_scan) &&
                    take_number(&text, INT64_MAX / 2, &purged_at) &&
                    take_number(&text, UINT64_MAX, &lease->version.output_hash) &&
                    take_number(&text, UINT64_MAX, &lease->version.table_hash) &&
                    take_number(&text, UINT64_MAX, &lease->scope) && !text.length;
    lease->epoch.needs_scan = needs_scan;
    lease->purged_at = (int64_t)purged_at;
    if (!is_valid)
        *lease = (struct lease){0};
    return is_valid;
}

void lease_write(const struct lease *lease, struct buf *out)
{
    buf_printf(out, "%" PRIu64 " %d %" PRId64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
               lease->epoch.number, lease->epoch.needs_scan, lease->purged_at,
               lease->version.output_hash, lease->version.table_hash, lease->scope);
}

void lease_renew_epoch(struct lease *lease, const struct entity_config *entity)
{
    randombytes_buf(&lease->epoch.number, sizeof lease->epoch.number);
    lease->epoch.needs_scan = config_is_shared(entity);
}

uint64_t lease_database_bits(uint64_t server, const struct mysql_config *mysql)
{
    const char *name = mysql->database ? mysql->database : "";
    return server ? XXH3_64bits_withSeed(name, strlen(name), server) & LEASE_DATABASE_BITS : 0;
}

struct key lease_heartbeat_key(const struct redis_config *config, const struct topology *topology,
                               size_t primary, uint64_t scope)
{
    char name[32];
    snprintf(name, sizeof name, "heartbeat:%" PRIx64, scope);
    return keys_for_all(config, topology, primary, name);
}
