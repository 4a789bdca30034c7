/*
 * An entry that differs from its row may only be waiting for the revocation of a write that has
 * just committed. So the audit holds the lock, and drains the feed before it stores: such a write
 * then destroys the lock. Only a repair that is let through counts as a wrong entry.
 */
#include "cache/audit.h"

#include "base/counters.h"
#include "base/log.h"
#include "cache/feed.h"
#include "cache/load.h"
#include "entity/row.h"
#include "redis/keys.h"

#include <sodium.h>

#define SAMPLE 32

static size_t choose(struct redis_scan *scan, struct stores *stores, const struct entity *entity,
                     int64_t *ids)
{
    size_t count =
        sketch_take(node_sketch(stores->node, entity), SIGHTING_FETCHED, ids, SAMPLE / 2);
    const redisReply *names =
        redis_scan(stores->redis, scan, keys_pattern(entity->config, false).text);
    if (!names) {
        stores_redis_failed(stores);
        return 0;
    }
    size_t start = randombytes_random();
    for (size_t i = 0; i < names->elements && count < SAMPLE; i++)
        count += keys_id(entity->config, names->element[(start + i) % names->elements]->str,
                         &ids[count]);
    return count;
}

/* Leaves as LOAD_UNSTORED only those that differ, and returns whether there are any. */
static bool compare(struct attempt *attempt)
{
    struct entry cached[SAMPLE] = {0};
    for (size_t i = 0; i < attempt->count; i++) {
        cached[i] = attempt->loads[i].entry;
        attempt->loads[i].entry.row = (struct buf){0};
    }
    load_select(attempt);

    bool has_suspects = false;
    for (size_t i = 0; i < attempt->count; i++) {
        struct load *load = &attempt->loads[i];
        if (load->result == LOAD_UNSTORED) {
            counter_add(COUNT_AUDIT_CHECKED, 1);
            if (cached[i].state == load->entry.state &&
                row_equals(buf_span(&cached[i].row), buf_span(&load->entry.row)))
                load->result = LOAD_FOUND;
            else
                has_suspects = true;
        }
        buf_free(&cached[i].row);
    }
    return has_suspects;
}

void audit_step(struct redis_scan *scan, struct stores *stores, struct entities *entities,
                struct entity *entity)
{
    int64_t ids[SAMPLE];
    struct load loads[SAMPLE] = {0};
    struct attempt attempt = {
        stores, entity, {.purpose = LOAD_AUDIT}, loads, .count = choose(scan, stores, entity, ids)};
    for (size_t i = 0; i < attempt.count; i++)
        loads[i].id = ids[i];

    if (load_lock(&attempt) && compare(&attempt) && feed_drain(stores, entities) != FEED_DONE)
        for (size_t i = 0; i < attempt.count; i++)
            loads[i].result = LOAD_FAILED;
    load_store(&attempt);

    for (size_t i = 0; i < attempt.count; i++) {
        if (loads[i].result == LOAD_STORED) {
            counter_add(COUNT_AUDIT_WRONG, 1);
            log_seldom("the cached entry of %s %" PRId64
                       " differed from MySQL, and has been repaired",
                       entity->config->name, loads[i].id);
        }
        buf_free(&loads[i].entry.row);
    }
}
