#include "hot/pin.h"

#include "base/clock.h"
#include "entity/row.h"
#include "hot/schedule.h"

#define RETRY_PAUSE 10
#define PTTL_NO_EXPIRY (-1)

enum pin_result pin_ids(struct backends *backends, struct entity *entity, const char *const *ids,
                        size_t count, int64_t ttl, int64_t patience, struct pinned *pinned)
{
    enum pin_result result = PIN_DONE;
    int64_t deadline = clock_steady() + patience;
    const char *left[LOAD_MAX_IDS];
    for (;; ids = left) {
        struct load_batch batch = {entity, LOAD_FOR_PIN, .ttl = ttl};
        load_add(&batch, ids, count);
        bool healthy = load_rows(backends, &batch);
        count = 0;
        for (const struct load *load = batch.loads; load < batch.loads + batch.count; load++) {
            if (load->result == LOAD_STORED || load->result == LOAD_FOREIGN)
                pinned->ids[pinned->count++] = load->id;
            if (load->result == LOAD_STORED) {
                pinned->absent += load->entry.state == ENTRY_NO_ROW;
                schedule_refresh(backends, entity, SCHEDULE_PINNED, load, true);
                schedule_remove(backends, entity, SCHEDULE_PROMOTED, load->id);
                schedule_remove(backends, entity, SCHEDULE_COOLING, load->id);
            } else if (load->result == LOAD_FOREIGN) {
                /* A keeper loads the id later, under the schema version in force then. */
                schedule_add(backends, entity, SCHEDULE_PINNED, load->id, 0);
            } else if (load->result == LOAD_TOO_LARGE) {
                result = PIN_TOO_LARGE;
                failure(&backends->error, "%s %.200s is larger than %d MiB", entity->config->name,
                        load->id, ROW_MAX_BYTES >> 20);
            } else {
                left[count++] = load->id;
            }
        }
        load_clear(&batch);
        if (!backends_wait(backends) || !healthy)
            return PIN_FAILED;
        if (!count)
            return result;
        if (clock_steady() >= deadline) {
            failure(&backends->error, "%s %.200s stays locked by another loader",
                    entity->config->name, left[0]);
            return PIN_LOCKED;
        }
        clock_sleep(RETRY_PAUSE);
    }
}

bool pin_restore(struct backends *backends, struct entity *entity, const char *const *ids,
                 size_t count)
{
    struct key pinned = schedule_key(entity, SCHEDULE_PINNED);
    for (size_t i = 0; i < count; i++) {
        struct keys keys;
        keys_for(&keys, entity->config, ids[i]);
        redis_queue(backends->redis, keys.hot, "PTTL %s", keys.hot);
        redis_queue(backends->redis, pinned.text, "ZSCORE %s %s", pinned.text, ids[i]);
    }
    if (!redis_wait(backends->redis))
        backends_redis_failed(backends);

    const char *missing[LOAD_MAX_IDS];
    size_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        const redisReply *ttl = redis_reply(backends->redis, 2 * i);
        const redisReply *score = redis_reply(backends->redis, 2 * i + 1);
        if (ttl && score && (ttl->integer != PTTL_NO_EXPIRY || score->type == REDIS_REPLY_NIL))
            missing[lost++] = ids[i];
    }
    /* A locked id is left for the next call, so that the keeper does not wait. */
    bool has_pinned =
        lost && pin_ids(backends, entity, missing, lost, 0, 0, &(struct pinned){0}) == PIN_DONE;
    if (lost)
        backends->health->sync_states[entity->index].has_due_work = true;
    return has_pinned;
}
