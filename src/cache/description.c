#include "cache/description.h"

#include "base/clock.h"
#include "redis/keys.h"

#include <xxhash.h>

#define SAVED_TTL DAY

static struct ring_key key_of(const struct entity *entity)
{
    return (struct ring_key){entity->space, SPAN("")};
}

void description_share(struct health *health, const struct entity *entity,
                       const struct table *table, int64_t valid_at)
{
    struct buf scratch = {0};
    struct span shared;
    if (!local_get(health->bulletin, key_of(entity), &scratch, &(struct local_stamp){0}, &shared) ||
        !span_equals(shared, span_of(table->description)))
        local_put(health->bulletin, key_of(entity), &(struct local_stamp){0},
                  span_of(table->description));
    health->sync_states[entity->index].described_at = valid_at;
    buf_free(&scratch);
}

void description_adopt(struct health *health, struct entity *entity)
{
    int64_t valid_at = health->sync_states[entity->index].described_at;
    struct buf scratch = {0};
    struct span text;
    if (valid_at > entity->described_at &&
        local_get(health->bulletin, key_of(entity), &scratch, &(struct local_stamp){0}, &text) &&
        entity_adopt(entity, text, &(struct error){0}))
        entity->described_at = valid_at;
    buf_free(&scratch);
}

/* Describes only the columns that the entity or one of its lists uses. */
static void describe_used(const struct entity *entity, struct buf *description)
{
    const struct table *table = entity->table;
    bool *keeps = NEW(bool, table->column_count);
    for (const struct entity *each = entity; each; each = each->next_list) {
        const struct table *own = each->table;
        bool fits = own && strcmp(own->description, table->description) == 0;
        for (size_t i = 0; fits && i < table->column_count; i++)
            keeps[i] |= own->columns[i].is_used;
    }
    table_describe_some(table, keeps, description);
    free(keeps);
}

void description_save(struct backends *backends, const struct entity *entity)
{
    struct buf description = {0};
    struct key key = keys_for_entity(entity->config, "table");
    describe_used(entity, &description);
    redis_queue(backends->redis, key.text, "SET %s %s PX %lld", key.text, buf_text(&description),
                (long long)SAVED_TTL);
    buf_free(&description);
    if (!redis_wait(backends->redis))
        backends_redis_failed(backends);
}

void description_recall(struct backends *backends, struct entity *entity)
{
    struct key key = keys_for_entity(entity->config, "table");
    redis_queue(backends->redis, key.text, "MGET %s", key.text);
    if (!backends_wait(backends) || !redis_reply(backends->redis, 0)->element[0]->str)
        return;
    struct span text = span_of(redis_reply(backends->redis, 0)->element[0]->str);
    /* A description that lacks a configured column was saved before that column was published. */
    bool is_query = entity_is_query(entity);
    struct table *table = is_query ? NULL : table_new(entity->config, text, &backends->error);
    if ((is_query || (table && !table->missing)) && entity_adopt(entity, text, &backends->error))
        description_share(backends->health, entity, entity->table, 1); /* 1: the age is unknown */
    table_free(table);
}
