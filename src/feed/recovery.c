#include "feed/recovery.h"

#include "base/clock.h"
#include "cache/description.h"
#include "cache/revoke.h"
#include "db/changes.h"
#include "redis/keys.h"

#include <xxhash.h>

#define NOTE_LIFE DAY

/* The time that each worker needs to adopt a new description. */
#define SETTLING_TIME 250

/* The time allowed for our query to reach MySQL, and for another node's mark to commit. */
#define QUERY_MARGIN 5
#define COMMIT_MARGIN 500

/* Returns the number in a note, or 0 if there is none or Redis fails. */
static uint64_t read_note(struct backends *backends, const struct entity *entity, const char *kind)
{
    struct key key = keys_for_entity(entity->config, kind);
    redis_queue(backends->redis, key.text, "MGET %s", key.text);
    const redisReply *note =
        backends_wait(backends) ? redis_reply(backends->redis, 0)->element[0] : NULL;
    return note && note->type == REDIS_REPLY_STRING ? strtoull(note->str, NULL, 10) : 0;
}

static void queue_note(struct backends *backends, const struct entity *entity, const char *kind,
                       uint64_t number)
{
    struct key key = keys_for_entity(entity->config, kind);
    redis_queue(backends->redis, key.text, "SET %s %llu PX %lld", key.text,
                (unsigned long long)number, (long long)NOTE_LIFE);
}

static bool was_replayed(struct backends *backends, const struct entities *entities,
                         uint64_t identity)
{
    for (size_t i = 0; i < entities->count; i++)
        if (read_note(backends, &entities->items[i], "replayed") != identity)
            return false;
    return true;
}

void recovery_hold_back(struct health *health)
{
    health->settled_at = clock_steady() + SETTLING_TIME;
}

void recovery_doubt_all(struct health *health, const char *reason)
{
    recovery_hold_back(health);
    health->replays_all = true;
    health_raise(health, FAULT_REPLAY, reason);
}

static uint64_t shape_of(const struct backends *backends, const struct entity *entity)
{
    const struct table *table = entity->table;
    const char *database = db_database(backends->db);
    return XXH3_64bits_withSeed(database, strlen(database), table->shape);
}

void recovery_check_shape(struct backends *backends, const struct entity *entity, uint64_t *shape)
{
    uint64_t known = *shape ? *shape : read_note(backends, entity, "shape");
    *shape = shape_of(backends, entity);
    if (known && known != *shape)
        recovery_doubt_all(backends->health, "the table or its published columns have changed");
}

bool recovery_survey(struct backends *backends, const struct entities *entities)
{
    struct health *health = backends->health;
    uint64_t identity = 0;
    if (!redis_survey(backends->redis, &identity))
        return backends_redis_failed(backends);
    uint64_t known = health->redis_identity;
    if (identity == known)
        return true;
    /* Only a starting node may rely on another's replay: a running one may have gone on revoking
     * at the old primary, and marking rows done, after that replay had ended. */
    if (known || !was_replayed(backends, entities, identity)) {
        health_raise(health, FAULT_REPLAY,
                     known ? "Redis has restarted or failed over" : "this Redis is new to us");
        health_raise(health, FAULT_BEHIND, NULL);
    }
    health->redis_identity = identity;
    return true;
}

void recovery_watch_others(struct backends *backends, const struct entities *entities,
                           int64_t *since)
{
    int64_t now = clock_steady();
    bool has_strays = false;
    for (size_t i = 0; i < entities->count && !has_strays; i++)
        if (!changes_went_elsewhere(backends->db, &entities->items[i],
                                    backends->health->redis_identity,
                                    clock_steady() - *since + QUERY_MARGIN, &has_strays)) {
            backends_mysql_failed(backends);
            return;
        }
    if (has_strays)
        health_raise(backends->health, FAULT_REPLAY, "another node is using another Redis");
    *since = has_strays ? now : MAX(*since, now - COMMIT_MARGIN);
}

static enum feed_progress replay_rows(struct recovery *recovery, struct backends *backends,
                                      struct entity *entity)
{
    struct changes changes;
    int64_t ids[2 * CHANGES_BATCH];
    if (!changes_read_kept(backends->db, entity, recovery->last_sequence, &changes)) {
        if (changes_are_out_of_reach(backends->db))
            return FEED_DONE;
        backends_mysql_failed(backends);
        return FEED_FAILED;
    }
    if (!revoke_and_rebuild(backends, entity, ids, changes_ids(&changes, entity->index, ids)))
        return FEED_FAILED;
    if (changes.count == CHANGES_BATCH) {
        recovery->last_sequence = changes.rows[CHANGES_BATCH - 1].sequence;
        return FEED_MORE;
    }
    bool is_pruned = false;
    if (!changes_were_pruned(backends->db, &is_pruned)) {
        backends_mysql_failed(backends);
        return FEED_FAILED;
    }
    recovery->has_replayed_rows = true;
    return is_pruned ? FEED_MORE : FEED_DONE;
}

/* Revokes the next keys of a scan: all, or only hot entries, which can outlive a pruned row. */
static enum feed_progress replay_keys(struct recovery *recovery, struct backends *backends,
                                      struct entity *entity)
{
    struct redis_scan scan = recovery->scan;
    const redisReply *names = redis_scan(
        backends->redis, &scan, keys_pattern(entity->config, !backends->health->replays_all).text);
    if (!names) {
        backends_redis_failed(backends);
        return FEED_FAILED;
    }
    int64_t *ids = NEW(int64_t, names->elements);
    size_t count = 0;
    for (size_t i = 0; i < names->elements; i++)
        count += keys_id(entity->config, names->element[i]->str, &ids[count]);
    bool done = revoke_and_rebuild(backends, entity, ids, count);
    free(ids);
    if (!done)
        return FEED_FAILED;
    recovery->scan = scan;
    return scan.is_over ? FEED_DONE : FEED_MORE;
}

enum feed_progress recovery_step(struct recovery *recovery, struct backends *backends,
                                 struct entities *entities)
{
    if (!health_has(backends->health, FAULT_REPLAY))
        return FEED_DONE;
    uint64_t ticket = health_ticket(backends->health, FAULT_REPLAY);
    if (recovery->ticket != ticket)
        *recovery = (struct recovery){.ticket = ticket};
    if (backends->health->replays_all && clock_steady() < backends->health->settled_at)
        return FEED_FAILED;
    while (recovery->entity < entities->count) {
        struct entity *entity = &entities->items[recovery->entity];
        enum feed_progress progress = (recovery->has_replayed_rows || backends->health->replays_all
                                           ? replay_keys
                                           : replay_rows)(recovery, backends, entity);
        if (progress != FEED_DONE)
            return progress;
        *recovery = (struct recovery){ticket, .entity = recovery->entity + 1};
    }
    backends->health->replays_all = false;
    health_clear(backends->health, FAULT_REPLAY, ticket);
    return FEED_DONE;
}

void recovery_leave_notes(struct backends *backends, const struct entity *entity)
{
    if (!health_trust(backends->health) || !entity->table)
        return;
    struct buf description = {0};
    table_describe_published(entity->table, &description);

    struct key table = keys_for_entity(entity->config, "table");
    queue_note(backends, entity, "replayed", backends->health->redis_identity);
    queue_note(backends, entity, "shape", shape_of(backends, entity));
    redis_queue(backends->redis, table.text, "SET %s %s PX %lld", table.text,
                buf_text(&description), (long long)NOTE_LIFE);
    buf_free(&description);
    if (!redis_wait(backends->redis))
        backends_redis_failed(backends);
}

void recovery_recall_description(struct backends *backends, struct entity *entity)
{
    struct key key = keys_for_entity(entity->config, "table");
    redis_queue(backends->redis, key.text, "MGET %s", key.text);
    if (!backends_wait(backends))
        return;
    const redisReply *note = redis_reply(backends->redis, 0)->element[0];
    if (note->type == REDIS_REPLY_STRING &&
        entity_adopt(entity, (struct span){note->str, note->len}, &backends->error))
        description_share(backends->node, entity);
}
