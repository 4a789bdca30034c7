#include "feed/flushes.h"

#include "shm/events.h"

/* Could a thread of this node know more? See `flush_reason` in struct sync_state. */
static bool is_vague(const char *reason)
{
    return reason == invalidations_explain(CAUSE_UNNAMED) ||
           reason == invalidations_explain(CAUSE_REQUESTED) ||
           reason == invalidations_explain(CAUSE_PURGE);
}

void flushes_note(struct claim *claim, const char *reason)
{
    if (!claim->flushed_for || claim->flushed_for == invalidations_explain(CAUSE_UNNAMED))
        claim->flushed_for = reason;
}

static bool follows_source(const struct claim *claims, const struct entity *entity)
{
    for (size_t i = 0; entity_is_query(entity) && i < entity->input_count; i++)
        if (claims[entity->inputs[i].source->index].flushed_for)
            return true;
    return false;
}

static const char *take_known_reason(struct health *health, const struct entity *entity)
{
    const char *reason = atomic_exchange(&health->sync_states[entity->index].flush_reason, NULL);
    for (size_t i = 0; !reason && i < entity->input_count; i++) {
        const struct entity *source = entity->inputs[i].source;
        if (source->config->is_bare_table) /* it has no entries, and so no flush of its own */
            reason = atomic_exchange(&health->sync_states[source->index].flush_reason, NULL);
    }
    return reason;
}

void flushes_report(struct claim *claims, const struct entities *entities, struct health *health)
{
    /* Backwards, so that the sources keep their reasons until their lists have been judged. */
    for (size_t i = entities->count; i--;) {
        const struct entity *entity = &entities->items[i];
        const char *known =
            is_vague(claims[i].flushed_for) ? take_known_reason(health, entity) : NULL;
        if (known)
            claims[i].flushed_for = known;
        if (claims[i].flushed_for &&
            (entity->config->is_built_in || follows_source(claims, entity)))
            claims[i].flushed_for = NULL;
    }
    for (size_t first = 0; first < entities->count; first++) {
        const char *reason = claims[first].flushed_for;
        if (!reason)
            continue;
        struct event_names names = {0};
        for (size_t i = first; i < entities->count; i++) {
            if (claims[i].flushed_for == reason) {
                events_add_name(&names, entities->items[i].config->name);
                claims[i].flushed_for = NULL;
            }
        }
        events_add(EVENT_FLUSH, names, NULL, "%s", reason);
    }
}
