#include "feed/purge.h"

#include "base/log.h"
#include "cache/invalidate.h"
#include "cache/lease.h"
#include "feed/sweep.h"

#include <sodium.h>

static bool warn(const char *reason)
{
    log_warning(
        "the purge is not in the change table, so an older snapshot of Redis could undo it: %s",
        reason);
    return false;
}

static bool warn_of_failure(const struct db *db)
{
    return warn(db_fault(db) == DB_ALTERED ? bypass_explain(BYPASS_OLD_FORMAT) : db_error(db));
}

static bool may_log(const struct backends *backends)
{
    enum bypass_reason bypass = backends->health->server_bypass;
    if (backends_mysql_is_down(backends))
        return warn("MySQL is down");
    return !bypass || warn(bypass_explain(bypass));
}

/*
 * Changes the purge token on every primary. A notice can be lost, but each keeper reads the token
 * in every pass, and invalidates its node's local copies when the token has changed.
 */
static bool change_purge_token(struct backends *backends, const struct entity *entity)
{
    const struct topology *topology = redis_topology(backends->redis);
    for (size_t primary = 0; primary < topology->count; primary++) {
        struct key key = lease_purge_key(backends->redis, entity, primary);
        if (topology->primaries[primary].has_slots)
            redis_queue(backends->redis, key.text, "EVALSHA %s 1 %s %u", script_purge_token.sha,
                        key.text, randombytes_random());
    }
    return backends_wait(backends);
}

/* Deletes every checkpoint of the entity, and tells each node to invalidate its local copies. */
static bool withdraw(struct backends *backends, const struct entity *entity)
{
    const struct topology *topology = redis_topology(backends->redis);
    for (size_t primary = 0; primary < topology->count; primary++) {
        struct key key = checkpoint_key(entity, topology, primary);
        if (topology->primaries[primary].has_slots)
            redis_queue(backends->redis, key.text, "DEL %s %s", key.text,
                        checkpoint_other_key(entity, topology, primary).text);
    }
    bool is_withdrawn = backends_wait(backends);
    redis_queue(backends->redis, KEYS_CHANNEL, "PUBLISH %s %s:*", KEYS_CHANNEL,
                entity->config->name);
    return backends_wait(backends) && is_withdrawn &&
           (!config_has_binlog(entity->config->mysql) || change_purge_token(backends, entity));
}

static const struct entity *next_purged(const struct entity *entity, const struct entity *last)
{
    return entity_is_list(entity) ? NULL : last->next_list;
}

static bool withdraw_lists(struct backends *backends, const struct entity *entity)
{
    for (const struct entity *each = entity; (each = next_purged(entity, each));)
        if (!withdraw(backends, each))
            return false;
    return true;
}

bool purge_ids(struct backends *backends, struct entity *entity, const char *const *ids,
               size_t count, bool *were_hot, bool *logs)
{
    bool done = invalidate_ids(backends, entity, ids, count, were_hot);
    /* A row that is purged may be in any of its entity's lists. */
    if (config_has_binlog(entity->config->mysql))
        return done && change_purge_token(backends, entity) && withdraw_lists(backends, entity);
    *logs = *logs && may_log(backends) &&
            (changes_record(backends->db, entity, ids, count) || warn_of_failure(backends->db));
    return done;
}

bool purge_all(struct backends *backends, const struct entity *entity)
{
    bool is_withdrawn = withdraw(backends, entity) && withdraw_lists(backends, entity);
    if (!config_has_binlog(entity->config->mysql) && may_log(backends) &&
        !(entity_is_list(entity) ? changes_record(backends->db, entity, &(const char *){NULL}, 1)
                                 : changes_leave_gap(backends->db, entity, 0)))
        warn_of_failure(backends->db);
    if (!is_withdrawn)
        return false;

    /*
     * Flush here, although a keeper would: none may be running, and other programs that read the
     * entries ignore checkpoints.
     */
    struct sweeps sweeps = {0};
    const struct topology *topology = redis_topology(backends->redis);
    for (size_t primary = 0; primary < topology->count; primary++) {
        struct slots slots;
        slots_of(&slots, topology, primary);
        for (const struct entity *each = entity; each && topology->primaries[primary].has_slots;
             each = next_purged(entity, each))
            sweeps_ask(&sweeps, each, redis_line(backends->redis, primary), 0, &slots);
    }
    while (sweeps_run(&sweeps, backends))
        continue;
    sweeps_clear(&sweeps);
    return !sweeps.has_failed;
}
