#include "cache/warm.h"

#include "base/clock.h"
#include "cache/agenda.h"
#include "entity/row.h"

#define RETRY_PAUSE 10

enum warm_result warm_ids(struct stores *stores, struct entity *entity, const int64_t *ids,
                          size_t count, int64_t life, int64_t patience, size_t *absent)
{
    struct load loads[LOAD_MAX_IDS] = {0};
    for (size_t i = 0; i < count; i++)
        loads[i].id = ids[i];
    int64_t deadline = clock_steady() + patience;
    bool healthy = true;
    bool fits = true;
    while (count && healthy) {
        healthy = load_rows(stores, entity, (struct load_plan){LOAD_PIN, life}, loads, count);
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            buf_free(&loads[i].entry.row);
            if (loads[i].result == LOAD_TOO_LARGE) {
                fits = failure(&stores->error, "%s %" PRId64 " is larger than %d MiB",
                               entity->config->name, loads[i].id, ROW_MAX_BYTES >> 20);
                continue;
            }
            if (loads[i].result != LOAD_STORED) {
                loads[left++].id = loads[i].id;
                continue;
            }
            *absent += loads[i].entry.state == ENTRY_NO_ROW;
            agenda_plan_refresh(stores, entity, AGENDA_PINNED, &loads[i], true);
            agenda_remove(stores, entity, AGENDA_PROMOTED, loads[i].id);
            agenda_remove(stores, entity, AGENDA_COOLING, loads[i].id);
        }
        healthy &= stores_wait(stores);
        count = left;
        if (count && healthy && clock_steady() >= deadline) {
            failure(&stores->error, "%s %" PRId64 " stays locked by another loader",
                    entity->config->name, loads[0].id);
            return WARM_LOCKED;
        }
        if (count && healthy)
            clock_sleep(RETRY_PAUSE);
    }
    if (!healthy)
        return WARM_FAILED;
    return fits ? WARM_DONE : WARM_TOO_LARGE;
}
