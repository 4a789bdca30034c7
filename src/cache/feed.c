#include "cache/feed.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "cache/load.h"
#include "cache/policy.h"
#include "cache/revoke.h"
#include "db/changes.h"

/* For clocks that differ between a Redis primary and the replica that follows it. */
#define KEEP_MARGIN (5 * SECOND)

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* A failure only leaves them revoked, for their next reader to load. */
static void rebuild(struct stores *stores, struct entity *entity, const int64_t *ids, size_t count)
{
    bool healthy = true;
    for (size_t at = 0; healthy && at < count; at += LOAD_MAX_IDS) {
        struct load loads[LOAD_MAX_IDS] = {0};
        size_t some = MIN(count - at, LOAD_MAX_IDS);
        for (size_t i = 0; i < some; i++)
            loads[i].id = ids[at + i];
        healthy =
            load_rows(stores, entity, (struct load_plan){.purpose = LOAD_REBUILD}, loads, some);
        for (size_t i = 0; i < some; i++)
            buf_free(&loads[i].entry.row);
    }
}

bool feed_revoke(struct stores *stores, struct entity *entity, int64_t *ids, size_t count)
{
    size_t distinct = 0;
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (!distinct || ids[i] != ids[distinct - 1])
            ids[distinct++] = ids[i];

    bool *were_hot = NEW(bool, distinct);
    bool done = revoke_ids(stores, entity, ids, distinct, were_hot);
    size_t hot = 0;
    for (size_t i = 0; i < distinct; i++)
        if (were_hot[i])
            ids[hot++] = ids[i];
    free(were_hot);
    rebuild(stores, entity, ids, hot);
    return done;
}

bool feed_purge(struct stores *stores, struct entity *entity, const int64_t *ids, size_t count,
                bool *were_hot)
{
    bool is_logical = entity->config->layout == LAYOUT_LOGICAL;
    bool done = revoke_ids(stores, entity, ids, count, is_logical ? NULL : were_hot);
    if (done && is_logical)
        rebuild(stores, entity, ids, count);
    return done;
}

/* With no change table, nothing is pending. */
static bool read_pending(struct stores *stores, struct entities *entities, struct changes *changes)
{
    bool is_read = changes_read_pending(stores->db, entities, changes);
    if (!is_read && !changes_are_out_of_reach(stores->db))
        return stores_mysql_failed(stores);
    if (atomic_exchange(&stores->health->lacks_feed, !is_read) == is_read) {
        if (is_read)
            log_info("following the change table");
        else
            log_warning("writes are off and outside changes go unseen until \"shopcache migrate\" "
                        "has made the change table: %s",
                        db_error(stores->db));
    }
    return true;
}

enum feed_progress feed_drain(struct stores *stores, struct entities *entities)
{
    struct changes changes;
    if (!read_pending(stores, entities, &changes))
        return FEED_FAILED;
    for (size_t i = 0; changes.count && i < entities->count; i++) {
        int64_t ids[2 * CHANGES_BATCH];
        if (!feed_revoke(stores, &entities->items[i], ids, changes_ids(&changes, i, ids)))
            return FEED_FAILED;
    }
    bool is_full = changes.count == CHANGES_BATCH;
    if (changes_mark_done(stores->db, &changes, stores->health->redis_identity)) {
        counter_add(COUNT_CHANGES, changes.count);
        return is_full ? FEED_MORE : FEED_DONE;
    }
    stores_mysql_failed(stores);
    if (!is_full)
        return FEED_DONE;
    /* These rows will come again, and hide those behind them. */
    health_raise(stores->health, FAULT_BEHIND, NULL);
    return FEED_FAILED;
}

void feed_note_backlog(struct stores *stores, struct entities *entities)
{
    struct changes changes;
    if (read_pending(stores, entities, &changes) && changes.count)
        health_raise(stores->health, FAULT_BEHIND, NULL);
}

enum feed_progress feed_prune(struct stores *stores, const struct entity *entity)
{
    const struct entity_config *config = entity->config;
    int64_t longest = policy_jitter(MAX(config->ttl, config->null_ttl), config->jitter, UINT32_MAX);
    size_t removed = 0;
    if (changes_prune(stores->db, entity, longest + KEEP_MARGIN, &removed))
        return removed == CHANGES_BATCH ? FEED_MORE : FEED_DONE;
    stores_mysql_failed(stores);
    return FEED_FAILED;
}
