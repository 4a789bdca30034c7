#include "feed/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/policy.h"
#include "cache/revoke.h"
#include "db/schema.h"
#include "shm/counters.h"

/* Done rows are kept this much longer, since a Redis replica's clock may differ. */
#define KEEP_MARGIN (5 * SECOND)

bool feed_check_format(struct backends *backends)
{
    struct health *health = backends->health;
    int64_t format = 0;
    if (!schema_read_format(backends->db, &format)) {
        backends_mysql_failed(backends);
        return !health->is_feed_too_new;
    }
    bool was_too_new = atomic_exchange(&health->is_feed_too_new, format > SCHEMA_FORMAT);
    if (format <= SCHEMA_FORMAT)
        return true;
    health->lacks_feed = true;
    health_raise(health, FAULT_BEHIND, NULL);
    if (!was_too_new && health->has_keeper)
        log_error(FEED_TOO_NEW ", which until then takes no writes and does not read Redis");
    return failure(&backends->error, FEED_TOO_NEW);
}

/* Reads a batch of pending rows. A missing table gives an empty batch, and sets `lacks_feed`. */
static bool read_pending(struct backends *backends, struct entities *entities,
                         struct changes *changes)
{
    if (backends->health->is_feed_too_new)
        return false;
    bool is_read = changes_read_pending(backends->db, entities, changes);
    if (!is_read && !changes_are_out_of_reach(backends->db))
        return backends_mysql_failed(backends);
    if (atomic_exchange(&backends->health->lacks_feed, !is_read) == is_read) {
        if (is_read)
            log_info("following the change table");
        else
            log_warning("writes are off and outside changes go unseen until \"shopcache migrate\" "
                        "has made the change table: %s",
                        db_error(backends->db));
    }
    return true;
}

enum feed_progress feed_drain(struct backends *backends, struct entities *entities)
{
    struct changes changes;
    if (!read_pending(backends, entities, &changes))
        return FEED_FAILED;
    for (size_t i = 0; changes.count && i < entities->count; i++) {
        int64_t ids[2 * CHANGES_BATCH];
        if (!revoke_and_rebuild(backends, &entities->items[i], ids, changes_ids(&changes, i, ids)))
            return FEED_FAILED;
    }
    bool is_full = changes.count == CHANGES_BATCH;
    if (changes_mark_done(backends->db, &changes, backends->health->redis_identity)) {
        counter_add(COUNT_CHANGES, changes.count);
        return is_full ? FEED_MORE : FEED_DONE;
    }
    backends_mysql_failed(backends);
    if (!is_full)
        return FEED_DONE;
    /* These rows will come again, and hide those behind them. */
    health_raise(backends->health, FAULT_BEHIND, NULL);
    return FEED_FAILED;
}

void feed_check_backlog(struct backends *backends, struct entities *entities)
{
    struct changes changes;
    if (read_pending(backends, entities, &changes) && changes.count)
        health_raise(backends->health, FAULT_BEHIND, NULL);
}

enum feed_progress feed_prune(struct backends *backends, const struct entity *entity)
{
    const struct entity_config *config = entity->config;
    int64_t longest = policy_jitter(MAX(config->ttl, config->null_ttl), config->jitter, UINT32_MAX);
    size_t removed = 0;
    if (changes_prune(backends->db, entity, longest + KEEP_MARGIN, &removed))
        return removed == CHANGES_BATCH ? FEED_MORE : FEED_DONE;
    backends_mysql_failed(backends);
    return FEED_FAILED;
}
