#include "cache/invalidate.h"

#include "base/clock.h"
#include "cache/load.h"

/*
 * The fewest ids in one round trip while the entity's row size is unknown. A load must assume the
 * largest rows, but an invalidation reads only hot entries, so it can take more at once.
 */
#define UNKNOWN_ROOM 32

static size_t room_of(const struct backends *backends, const struct entity *entity)
{
    size_t room = load_room(backends->health, entity);
    return backends->health->sync_states[entity->index].row_bytes ? room : MAX(room, UNKNOWN_ROOM);
}

/* Returns how many of the touches go in one round trip. The largest rows among them decide. */
static size_t count_for_trip(const struct backends *backends, const struct touch *touches,
                             size_t most)
{
    size_t count = 0;
    for (; count < most; count++) {
        most = MIN(most, room_of(backends, touches[count].entity));
        if (count >= most)
            break;
    }
    return count;
}

static bool run_script(struct backends *backends, const struct script *script,
                       struct touch *touches, size_t count)
{
    bool done = true;
    for (size_t taken = 0; count; touches += taken, count -= taken) {
        taken = count_for_trip(backends, touches, count);
        for (size_t i = 0; i < taken; i++) {
            struct keys keys;
            keys_for(&keys, touches[i].entity->config, touches[i].id);
            redis_queue(backends->redis, keys.lock, SCRIPT_FORMAT, SCRIPT_VALUES(*script, keys));
        }
        if (!backends_wait(backends)) {
            health_doubt(backends->health, clock_steady());
            done = false;
        }
        /*
         * Generations move only after Redis has replied or failed. If they moved first, a local
         * copy could hold the old row under the new generation:
         *
         *   writer   moves the generation
         *   reader   notes the new generation, fetches the old entry, and keeps a local copy
         *   writer   invalidates the entry in Redis, but the local copy stays valid
         *
         * After a failure Redis may still hold the old entry. The doubt and the time of the write
         * are both recorded before the generation moves, so that readers reject that entry. See
         * may_lack_own_write in cache/fetch.c.
         */
        for (size_t i = 0; i < taken; i++) {
            const redisReply *reply = redis_reply(backends->redis, i);
            const struct entity *entity = touches[i].entity;
            if (script == &script_invalidate) {
                node_note_write(backends->node, entity->space, touches[i].id);
                backends->health->sync_states[entity->index].written_at = clock_steady();
            }
            node_move_generation(backends->node, backends->health, entity->space, touches[i].id);
            touches[i].is_hot = reply && reply->integer == 1;
        }
    }
    int64_t old_responses_left = backends->node->old_responses_end_at - clock_steady();
    if (old_responses_left > 0 && backends->role == ROLE_CLIENT)
        clock_sleep(old_responses_left);
    return done;
}

bool invalidate_by_script(struct backends *backends, const struct script *script,
                          const struct entity *entity, const char *const *ids, size_t count,
                          bool *results)
{
    struct touch *touches = NEW(struct touch, count);
    for (size_t i = 0; i < count; i++)
        touches[i] = (struct touch){(struct entity *)entity, .id = ids[i]};
    bool done = run_script(backends, script, touches, count);
    for (size_t i = 0; results && i < count; i++)
        results[i] = touches[i].is_hot;
    free(touches);
    return done;
}

/* A failure is ignored, because the feed also has these ids rebuilt. */
static void rebuild_now(struct backends *backends, struct entity *entity, const char *const *ids,
                        size_t count)
{
    struct load_batch batch = {entity, .purpose = LOAD_FOR_REBUILD};
    for (size_t i = 0; i < count; i++)
        load_add(&batch, &ids[i], !id_is_own(ids[i]));
    load_rows(backends, &batch);
    load_clear(&batch);
}

bool invalidate_ids(struct backends *backends, struct entity *entity, const char *const *ids,
                    size_t count, bool *were_hot)
{
    bool is_always_hot = config_is_always_hot(entity->config);
    bool done = invalidate_by_script(backends, &script_invalidate, entity, ids, count,
                                     is_always_hot ? NULL : were_hot);
    if (done && is_always_hot)
        rebuild_now(backends, entity, ids, count);
    return done;
}

bool invalidate_touches(struct backends *backends, struct touch *touches, size_t count)
{
    bool done = run_script(backends, &script_invalidate, touches, count);
    for (struct touch *touch = touches; touch < touches + count; touch++) {
        if (touch->is_hot && config_is_always_hot(touch->entity->config)) {
            rebuild_now(backends, touch->entity, &touch->id, 1);
            touch->is_hot = false;
        }
    }
    return done;
}

bool invalidate_on_line(struct backends *backends, struct redis_line line,
                        const struct entity *entity, const char *const *ids, size_t count,
                        const char *trailer, enum invalidated *outcomes)
{
    size_t room = room_of(backends, entity);
    for (size_t at = 0; at < count; at += room) {
        size_t end = MIN(at + room, count);
        for (size_t i = at; i < end; i++) {
            struct keys keys;
            keys_for(&keys, entity->config, ids[i]);
            redis_queue_on(backends->redis, line, SCRIPT_FORMAT " %s",
                           SCRIPT_VALUES(*(trailer ? &script_outdate : &script_invalidate), keys),
                           trailer ? trailer : "");
        }
        if (!backends_wait_or_redirect(backends, end - at))
            return false;
        for (size_t i = at; i < end; i++) {
            const redisReply *reply = redis_reply(backends->redis, i - at);
            outcomes[i] = !reply           ? INVALIDATED_NOT_HERE
                          : reply->integer ? INVALIDATED_HOT
                                           : INVALIDATED_PLAIN;
        }
    }
    return true;
}

void invalidate_rebuild_later(struct backends *backends, const struct entity *entity,
                              const char *const *ids, const enum invalidated *outcomes,
                              size_t count, int64_t turn)
{
    struct key key = keys_for_schedule(entity->config, INVALIDATED_SCHEDULE);
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        if (outcomes && outcomes[i] != INVALIDATED_HOT)
            continue;
        redis_queue(backends->redis, key.text, "ZADD %s %lld %s", key.text, (long long)turn,
                    ids[i]);
        has_any = true;
    }
    if (has_any && backends_wait(backends))
        backends->health->sync_states[entity->index].has_due_work = true;
}
