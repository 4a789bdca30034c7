#include "cache/pins.h"

#include "base/clock.h"
#include "cache/agenda.h"
#include "cache/warm.h"

#define PTTL_NO_EXPIRY (-1)

bool pins_step(struct pins *pins, struct stores *stores, struct entity *entity, int64_t now)
{
    if (now < pins->rests_until)
        return false;
    int64_t ids[LOAD_MAX_IDS];
    size_t count = idset_next(&entity->config->pin, &pins->cursor, ids, LOAD_MAX_IDS);
    if (count < LOAD_MAX_IDS)
        *pins = (struct pins){.rests_until = now + SECOND};
    struct key pinned = agenda_key(entity, AGENDA_PINNED);
    for (size_t i = 0; i < count; i++) {
        struct keys keys;
        keys_for(&keys, entity->config, ids[i]);
        redis_queue(stores->redis, keys.hot, "PTTL %s", keys.hot);
        redis_queue(stores->redis, pinned.text, "ZSCORE %s %lld", pinned.text, (long long)ids[i]);
    }
    if (!stores_wait(stores))
        return false;

    size_t lost = 0;
    for (size_t i = 0; i < count; i++)
        if (redis_reply(stores->redis, 2 * i)->integer != PTTL_NO_EXPIRY ||
            redis_reply(stores->redis, 2 * i + 1)->type == REDIS_REPLY_NIL)
            ids[lost++] = ids[i];
    /* One that is locked is left for the next round: the keeper has other things to do. */
    enum warm_result result = warm_ids(stores, entity, ids, lost, 0, 0, &(size_t){0});
    return result == WARM_DONE && lost && count == LOAD_MAX_IDS;
}
