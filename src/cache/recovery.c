#include "cache/recovery.h"

#include "base/clock.h"
#include "db/changes.h"
#include "redis/keys.h"

#include <stdio.h>

#define NOTE_LIFE DAY

static bool was_replayed(struct stores *stores, const struct entities *entities, uint64_t identity)
{
    for (size_t i = 0; i < entities->count; i++) {
        struct key key = keys_note(entities->items[i].config, "replayed");
        redis_queue(stores->redis, key.text, "MGET %s", key.text);
    }
    bool is_known = stores_wait(stores);
    for (size_t i = 0; is_known && i < entities->count; i++) {
        const redisReply *note = redis_reply(stores->redis, i)->element[0];
        is_known = note->type == REDIS_REPLY_STRING && strtoull(note->str, NULL, 16) == identity;
    }
    return is_known;
}

bool recovery_survey(struct stores *stores, const struct entities *entities)
{
    struct health *health = stores->health;
    uint64_t identity = 0;
    if (!redis_survey(stores->redis, &identity))
        return stores_redis_failed(stores);
    uint64_t known = health->redis_identity;
    if (identity == known)
        return true;
    /* Only a starting node may rely on another's replay: a running one may have gone on revoking
     * at the old primary, and marking rows done, after that replay had ended. */
    if (known || !was_replayed(stores, entities, identity)) {
        health_raise(health, FAULT_REPLAY,
                     known ? "Redis has restarted or failed over" : "this Redis is new to us");
        health_raise(health, FAULT_BEHIND, NULL);
    }
    health->redis_identity = identity;
    return true;
}

static enum feed_progress replay_rows(struct recovery *recovery, struct stores *stores,
                                      struct entity *entity)
{
    struct changes changes;
    int64_t ids[2 * CHANGES_BATCH];
    if (!changes_read_kept(stores->db, entity, recovery->last_sequence, &changes)) {
        if (changes_are_out_of_reach(stores->db))
            return FEED_DONE;
        stores_mysql_failed(stores);
        return FEED_FAILED;
    }
    if (!feed_revoke(stores, entity, ids, changes_ids(&changes, entity->index, ids)))
        return FEED_FAILED;
    if (changes.count == CHANGES_BATCH) {
        recovery->last_sequence = changes.rows[CHANGES_BATCH - 1].sequence;
        return FEED_MORE;
    }
    bool is_pruned = false;
    if (!changes_were_pruned(stores->db, &is_pruned)) {
        stores_mysql_failed(stores);
        return FEED_FAILED;
    }
    recovery->has_replayed_rows = true;
    return is_pruned ? FEED_MORE : FEED_DONE;
}

/* An ordinary entry has expired before its row is pruned. A hot one may be of any age. */
static enum feed_progress replay_hot(struct recovery *recovery, struct stores *stores,
                                     struct entity *entity)
{
    struct redis_scan scan = recovery->scan;
    const redisReply *names =
        redis_scan(stores->redis, &scan, keys_pattern(entity->config, true).text);
    if (!names) {
        stores_redis_failed(stores);
        return FEED_FAILED;
    }
    int64_t *ids = NEW(int64_t, names->elements);
    size_t count = 0;
    for (size_t i = 0; i < names->elements; i++)
        count += keys_id(entity->config, names->element[i]->str, &ids[count]);
    bool done = feed_revoke(stores, entity, ids, count);
    free(ids);
    if (!done)
        return FEED_FAILED;
    recovery->scan = scan;
    return scan.is_over ? FEED_DONE : FEED_MORE;
}

enum feed_progress recovery_step(struct recovery *recovery, struct stores *stores,
                                 struct entities *entities)
{
    if (!health_has(stores->health, FAULT_REPLAY))
        return FEED_DONE;
    uint64_t ticket = health_ticket(stores->health, FAULT_REPLAY);
    if (recovery->ticket != ticket)
        *recovery = (struct recovery){.ticket = ticket};
    while (recovery->entity < entities->count) {
        struct entity *entity = &entities->items[recovery->entity];
        enum feed_progress progress =
            (recovery->has_replayed_rows ? replay_hot : replay_rows)(recovery, stores, entity);
        if (progress != FEED_DONE)
            return progress;
        *recovery = (struct recovery){ticket, .entity = recovery->entity + 1};
    }
    health_clear(stores->health, FAULT_REPLAY, ticket);
    return FEED_DONE;
}

void recovery_leave_notes(struct stores *stores, const struct entity *entity)
{
    char identity[20];
    snprintf(identity, sizeof identity, "%" PRIx64, (uint64_t)stores->health->redis_identity);
    if (!health_trust(stores->health) || !entity->table)
        return;
    struct buf description = {0};
    table_describe_published(entity->table, &description);
    struct key replayed = keys_note(entity->config, "replayed");
    struct key table = keys_note(entity->config, "table");
    redis_queue(stores->redis, replayed.text, "SET %s %s PX %lld", replayed.text, identity,
                (long long)NOTE_LIFE);
    redis_queue(stores->redis, table.text, "SET %s %s PX %lld", table.text, buf_text(&description),
                (long long)NOTE_LIFE);
    buf_free(&description);
    if (!redis_wait(stores->redis))
        stores_redis_failed(stores);
}

void recovery_recall_description(struct stores *stores, struct entity *entity)
{
    struct key key = keys_note(entity->config, "table");
    redis_queue(stores->redis, key.text, "MGET %s", key.text);
    if (!stores_wait(stores))
        return;
    const redisReply *note = redis_reply(stores->redis, 0)->element[0];
    if (note->type == REDIS_REPLY_STRING &&
        entity_adopt(entity, (struct span){note->str, note->len}, &stores->error))
        node_share_description(stores->node, entity);
}
