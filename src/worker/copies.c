#include "worker/copies.h"

#include "base/clock.h"
#include "cache/generation.h"
#include "worker/responses.h"

static struct ring_key key_of(const struct entity *entity, const char *id)
{
    return (struct ring_key){entity->space, span_of(id)};
}

/* The bytes of a copy that has versions start with those. */
bool copies_find(const struct worker *worker, const struct entity *entity, const char *id,
                 struct buf *scratch, struct copy *copy)
{
    if (!local_get(worker->local, key_of(entity, id), scratch, &copy->stamp, &copy->row) &&
        !responses_find_row(worker, entity, id, scratch, &copy->stamp, &copy->row))
        return false;
    copy->versions = id_has_versions(entity->config, id) ? &copy->room : NULL;
    if (copy->versions) {
        memcpy(&copy->room, copy->row.data, MIN(copy->row.length, sizeof copy->room));
        span_take_front(&copy->row, version_size(&copy->room));
        copy->stamp.hash = 0;
    }
    copy->generation = generation_of(worker->node, worker->health, entity, id, copy->versions);
    return true;
}

bool copies_keep(const struct worker *worker, const struct entity *entity, const char *id,
                 struct buf *scratch, const struct copy *copy)
{
    enum bypass_reason bypass = worker->health->sync_states[entity->index].bypass;
    if (bypass == BYPASS_LIST_TRIGGERS || bypass == BYPASS_NO_FEED)
        return false;
    /* A response has no place for logical expiry. Hot rows are few. */
    if (copy->row.length && !copy->stamp.expires_at &&
        responses_keep_row(worker, entity, id, scratch, &copy->stamp, copy->row)) {
        local_forget(worker->local, key_of(entity, id));
        return true;
    }
    struct span bytes = copy->row;
    if (copy->versions) {
        buf_clear(scratch);
        buf_add(scratch, (struct span){(const char *)copy->versions, version_size(copy->versions)});
        buf_add(scratch, bytes);
        bytes = buf_span(scratch);
    }
    local_put(worker->local, key_of(entity, id), &copy->stamp, bytes);
    return true;
}

/*
 * Where the feed does not see other programs' writes, nothing tells this node that an entry has
 * been deleted in Redis. So by default such a copy is as brief as an unconfirmed one.
 */
struct local_stamp copies_stamp(const struct worker *worker, const struct entity *entity,
                                uint64_t generation, int64_t now)
{
    int64_t max_age = worker->config->local.max_age;
    if (!max_age && worker->health->sync_states[entity->index].is_ttl_only)
        max_age = SYNC_UNCONFIRMED_TTL;
    return (struct local_stamp){generation, now, now,
                                .ends_at = max_age ? now + max_age : INT64_MAX};
}

/*
 * A copy is known to be right as of its SELECT (`valid_at`). While its generation is unchanged, it
 * is also right as far as the feed has been followed (`followed_at`).
 */
bool copies_may_be_stale(const struct worker *worker, const struct entity *entity,
                         const struct local_stamp *stamp, int64_t now)
{
    int64_t followed_at = worker->health->sync_states[entity->index].followed_at;
    return now - MAX(stamp->valid_at, followed_at) > worker->health->max_lag;
}

bool copies_is_current(const struct worker *worker, const struct entity *entity,
                       const struct local_stamp *stamp, uint64_t generation, int64_t now)
{
    int64_t followed_at = worker->health->sync_states[entity->index].followed_at;
    return stamp->generation == generation && now < stamp->ends_at &&
           now - MAX(stamp->taken_at, followed_at) < SYNC_UNCONFIRMED_TTL &&
           (!copies_may_be_stale(worker, entity, stamp, now) ||
            health_is_open(worker->health, BREAKER_MYSQL));
}
