#include "feed/purge.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/load.h"
#include "cache/versions.h"
#include "feed/choice.h"
#include "feed/store.h"
#include "hmdp/feed/java_scan.h"

/* A keeper that commits between a read and a commit makes that commit fail. */
#define MOST_RACES 100

enum extent {
    EXTENT_NOTHING,
    EXTENT_LISTS, /* the lists and queries that read an [entity], which are flushed */
    EXTENT_ALL,
};

struct purge {
    struct backends *backends;
    struct entities
        entities; /* copies of the entity and of those of its readers that are concerned */
    enum extent extent;
    bool scans;
    int64_t now;
};

static bool warn(const char *reason)
{
    log_warning("the purge is not in the change table, so it lasts through a restore of Redis only "
                "under running nodes: %s",
                reason);
    return false;
}

static bool record(struct backends *backends, const struct entity *entity, const char *const *ids,
                   size_t count)
{
    const struct feed_ops *ops = choice_ops(backends->health->feed);
    enum bypass_reason bypass = backends->health->server_bypass;
    if (!ops || !ops->record)
        return true;
    if (backends_mysql_is_down(backends) || bypass)
        return warn(bypass ? bypass_explain(bypass) : "MySQL is down");
    return ops->record(backends->db, entity, ids, count) ||
           warn(db_fault(backends->db) == DB_ALTERED ? bypass_explain(BYPASS_OLD_FORMAT)
                                                     : db_error(backends->db));
}

static bool mark_leases(const struct purge *purge, struct view *view)
{
    enum store_result result = STORE_RACED;
    for (int races = 0; result == STORE_RACED && races < MOST_RACES; races++) {
        if (!store_read(view, 0))
            return false;
        for (size_t i = 0; i < purge->entities.count; i++) {
            struct lease *lease = &view->leases[i].lease;
            view->leases[i].is_dirty = true;
            lease->purged_at = MAX(lease->purged_at + 1, purge->now);
            if (i || purge->extent == EXTENT_ALL)
                lease_renew_epoch(lease, purge->entities.items[i].config);
        }
        result = store_commit(view, &(struct store_step){0});
    }
    return result == STORE_DONE ||
           (result == STORE_RACED &&
            failure(&purge->backends->error, "Redis: the leases keep changing"));
}

/* Every primary is marked before any is scanned, and whether or not another has failed. */
static bool run_on_each_primary(const struct purge *purge)
{
    size_t count = store_count(purge->backends);
    struct view *views = NEW(struct view, count);
    bool done = count || backends_redis_failed(purge->backends);
    for (size_t i = 0; i < count; i++) {
        store_open(&views[i], purge->backends, &purge->entities, i);
        done &= !store_has(purge->backends, i) || mark_leases(purge, &views[i]);
    }
    for (size_t i = 0; i < count; i++) {
        done &= !purge->scans || !views[i].is_valid || java_scan_whole(&views[i]);
        store_close(&views[i]);
    }
    free(views);
    return done;
}

static bool run(struct backends *backends, struct entity *entity, enum extent extent, bool scans)
{
    struct purge purge = {
        backends, {.items = NEW(struct entity, CONFIG_MAX_ENTITIES)}, extent, scans, clock_wall()};
    purge.entities.items[purge.entities.count++] = *entity;
    for (const struct entity *each = entity;
         extent && !entity_is_query(entity) && (each = each->next_list);)
        if (each->index != purge.entities.items[purge.entities.count - 1].index) /* a self-join */
            purge.entities.items[purge.entities.count++] = *entity_owner(each);
    bool done = run_on_each_primary(&purge);
    for (size_t i = 0; i < purge.entities.count; i++)
        node_move_all_generations(backends->node, backends->health, purge.entities.items[i].index);
    free(purge.entities.items);
    return done;
}

/*
 * Invalidates the ids' versions, and with them the ids' other pages, orders and spellings. Returns
 * false if some cannot be named.
 */
static bool purge_versions(struct backends *backends, struct entity *entity, const char *const *ids,
                           size_t count, bool *done)
{
    const struct table *table = entity->table;
    if (!table || !table->input_count)
        return table || !entity_is_query(entity);
    struct versions *versions = NEW(struct versions, count);
    struct versions *pointers[LOAD_MAX_IDS];
    struct texts names = {0};
    for (size_t i = 0; i < count; i++)
        pointers[i] = &versions[i];
    bool are_named = versions_name(backends, table, ids, pointers, count);
    for (size_t i = 0; i < count; i++) {
        are_named &= versions[i].output_hash != 0;
        for (size_t input = 0; input < versions[i].count; input++)
            texts_add(&names, span_of(version_id(versions[i].names[input]).text));
    }
    *done &=
        invalidate_by_script(backends, &script_invalidate, entity, names.items, names.count, NULL);
    texts_free(&names);
    free(versions);
    return are_named;
}

bool purge_ids(struct backends *backends, struct entity *entity, const char *const *ids,
               size_t count, bool *were_hot, bool *logs)
{
    bool done = invalidate_ids(backends, entity, ids, count, were_hot);
    enum extent extent =
        purge_versions(backends, entity, ids, count, &done) ? EXTENT_LISTS : EXTENT_ALL;
    *logs = *logs && record(backends, entity, ids, count);
    return run(backends, entity, extent, false) && done;
}

bool purge_all(struct backends *backends, struct entity *entity, bool scans)
{
    record(backends, entity, NULL, 0);
    return run(backends, entity, EXTENT_ALL, scans);
}

bool purge_announce(struct backends *backends, struct entity *entity)
{
    return run(backends, entity, EXTENT_NOTHING, false);
}
