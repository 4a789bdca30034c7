#include "hot/schedule.h"

#include "base/clock.h"
#include "cache/invalidate.h"
#include "cache/policy.h"

#include <sodium.h>

/* Ids that a keeper takes from a schedule fall due again after this long, in case it dies. */
#define CLAIM_TIME SECOND

struct key schedule_key(const struct entity *entity, enum schedule schedule)
{
    static const char *const names[] = {"pinned", "promoted", "cooling",
                                        "starts", "ends",     INVALIDATED_SCHEDULE};
    return keys_for_schedule(entity->config, names[schedule]);
}

size_t schedule_add(struct backends *backends, const struct entity *entity, enum schedule schedule,
                    const char *id, int64_t time)
{
    struct key key = schedule_key(entity, schedule);
    return redis_queue(backends->redis, key.text, "ZADD %s %lld %s", key.text, (long long)time, id);
}

size_t schedule_remove(struct backends *backends, const struct entity *entity,
                       enum schedule schedule, const char *id)
{
    struct key key = schedule_key(entity, schedule);
    return redis_queue(backends->redis, key.text, "ZREM %s %s", key.text, id);
}

void schedule_refresh(struct backends *backends, const struct entity *entity,
                      enum schedule schedule, const struct load *load, bool adds)
{
    struct key key = schedule_key(entity, schedule);
    const struct entity_config *config = entity->config;
    int64_t now = clock_wall();
    /*
     * An entry pinned with a long --for is still due after hot_ttl, because a write would shorten
     * its logical TTL to hot_ttl.
     */
    bool is_long =
        load->entry.expires_at - now > policy_jitter(config->hot_ttl, config->jitter, UINT32_MAX);
    int64_t time =
        policy_refresh_time(config, is_long ? now + config->hot_ttl : load->entry.expires_at, now,
                            randombytes_random());
    if (load->entry.until) /* a refresh before :now moves would load the same result */
        time = MIN(time, load->entry.until);
    if (!config->refresh_ahead) /* the keeper then only checks that a pin's entry exists */
        time = now + MAX(config->hot_ttl, SECOND);
    redis_queue(backends->redis, key.text, "ZADD %s %s %lld %s", key.text, adds ? "CH" : "XX",
                (long long)time, load->id);
}

static void list_sightings(struct buf *list, struct node *node, const struct entity *entity,
                           enum sighting kind, size_t most)
{
    struct texts ids = {0};
    node_take_sightings(node, entity->index, kind, &ids, most);
    for (size_t count = ids.count; count > 0; count--)
        buf_printf(list, "%s ", ids.items[count - 1]);
    texts_free(&ids);
}

static void read_ids(struct texts *ids, const struct table *table, const redisReply *list)
{
    for (size_t i = 0; i < list->elements; i++)
        if (id_is_valid(table, span_of(list->element[i]->str)))
            texts_add(ids, span_of(list->element[i]->str));
}

void schedule_free_ids(struct schedule_work *work)
{
    for (enum schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
        texts_free(&work->due[schedule]);
    texts_free(&work->admitted);
}

bool schedule_claim_due(struct backends *backends, const struct entity *entity,
                        struct schedule_work *work)
{
    const struct entity_config *config = entity->config;
    struct key keys[SCHEDULE_COUNT];
    struct buf hot = {0};
    struct buf half_hot = {0};
    struct buf loaded = {0};
    list_sightings(&hot, backends->node, entity, SIGHTING_HOT, LOAD_MAX_IDS);
    list_sightings(&half_hot, backends->node, entity, SIGHTING_HALF_HOT, SKETCH_SIGHTINGS);
    list_sightings(&loaded, backends->node, entity, SIGHTING_LOADED, LOAD_MAX_IDS);

    long long now = clock_wall();
    atomic_bool *has_due_work = &backends->health->sync_states[entity->index].has_due_work;
    if (!hot.length && !half_hot.length && !loaded.length && now < work->next_due && !*has_due_work)
        return false;
    *has_due_work = false;
    work->next_due = now + CLAIM_TIME; /* if Redis fails */
    for (enum schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
        keys[schedule] = schedule_key(entity, schedule);
    /* Rates are measured over a second, so an id may stay busy for that long with no sighting. */
    long long cool_at = now + SECOND + config->cool_after;
    work->room = load_room(backends->health, entity);
    redis_queue(backends->redis, keys[0].text,
                "EVALSHA %s 6 %s %s %s %s %s %s %lld %lld %lld %d %lld %d %d %d %s %s %s",
                script_schedule.sha, keys[0].text, keys[1].text, keys[2].text, keys[3].text,
                keys[4].text, keys[5].text, now, now + CLAIM_TIME, cool_at, SCHEDULE_MAX_PROMOTED,
                (long long)policy_promoted_ttl(config, UINT32_MAX), (int)config->refresh_ahead,
                !backends_mysql_is_down(backends), (int)work->room, buf_text(&hot),
                buf_text(&half_hot), buf_text(&loaded));
    buf_free(&hot);
    buf_free(&half_hot);
    buf_free(&loaded);
    if (!backends_wait(backends))
        return false;

    redisReply **parts = redis_reply(backends->redis, 0)->element;
    for (enum schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
        read_ids(&work->due[schedule], entity->table, parts[schedule]);
    read_ids(&work->admitted, entity->table, parts[SCHEDULE_COUNT]);
    work->pinned_count = (size_t)parts[SCHEDULE_COUNT + 1]->element[0]->integer;
    work->promoted_count = (size_t)parts[SCHEDULE_COUNT + 1]->element[1]->integer;
    int64_t next_due = parts[SCHEDULE_COUNT + 1]->element[2]->integer;
    work->next_due = next_due < 0 ? INT64_MAX : next_due;
    return true;
}
