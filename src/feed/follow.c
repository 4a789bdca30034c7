/*
 * One pass of following the log. For each entity and each primary, on one connection: read the
 * checkpoint, invalidate the ids in the records after it, and replace it. Only then does this node
 * move its own position and its generations. If a primary did not reply, the node moves anyway.
 * That primary's checkpoint is then behind the node, so its entries count as possibly stale.
 */
#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "cache/lease.h"
#include "feed/advance.h"
#include "feed/tail.h"

#include <xxhash.h>

/* What a primary held for one entity at the start of this pass. */
struct visit {
    struct redis_line line;
    size_t place;
    bool is_made;
    enum service service;
    char *checkpoint;
    uint64_t purges; /* a hash of the purge token, or 0 */
};

static bool has_log(const struct feed *feed)
{
    return feed->backends->health->feed == FEED_ON;
}

static void invalidate_all_copies(const struct feed *feed, const struct table_state *table_state)
{
    node_move_all_generations(feed->backends->node, feed->backends->health,
                              table_state->entity->index);
}

/*
 * Is a missing change table a fault? Running without one is allowed. But if the table has triggers,
 * or a head was seen before access was denied, the change table is only out of reach.
 */
static bool lacks_log(const struct feed *feed, const struct table_state *table_state)
{
    return table_state->triggers != TRIGGERS_NONE || (table_state->had_head_at && feed->is_denied);
}

/* A list's turn in a pass comes after its source's. */
static enum bypass_reason find_list_bypass_reason(const struct table_state *table_state)
{
    enum bypass_reason inherited = table_state->log->sync_state->bypass;
    if (inherited || !table_state->log->is_examined)
        return inherited;
    return !table_state->is_readable ? BYPASS_TABLE
           : table_state->is_covered ? BYPASS_NONE
                                     : BYPASS_LIST_TRIGGERS;
}

static enum bypass_reason find_binlog_bypass_reason(const struct feed *feed,
                                                    const struct table_state *table_state)
{
    if (tail_bypass_reason(feed->tail) || !table_state->is_examined)
        return tail_bypass_reason(feed->tail);
    return !table_state->is_readable ? BYPASS_TABLE
           : decoder_has_subject(feed->tail->decoder, table_state->entity->index)
               ? BYPASS_NONE
               : BYPASS_BINLOG_TABLE;
}

static enum bypass_reason find_bypass_reason(const struct feed *feed,
                                             const struct table_state *table_state)
{
    if (table_state != table_state->log)
        return find_list_bypass_reason(table_state);
    enum feed_state state = feed->backends->health->feed;
    if (feed->primacy.bypass)
        return feed->primacy.bypass;
    if (feed->tail)
        return find_binlog_bypass_reason(feed, table_state);
    if (state == FEED_TOO_OLD || state == FEED_TOO_NEW)
        return state == FEED_TOO_OLD ? BYPASS_OLD_FORMAT : BYPASS_NEW_FORMAT;
    if (!table_state->is_examined || (has_log(feed) && !table_state->had_head_at))
        return table_state->sync_state->bypass; /* nothing is known yet */
    if (!table_state->is_readable)
        return BYPASS_TABLE;
    if (!has_log(feed))
        return lacks_log(feed, table_state) ? BYPASS_NO_LOG : BYPASS_NONE;
    if (!table_state->head.exists)
        return BYPASS_NO_HEAD;
    if (table_state->triggers == TRIGGERS_NONE ? table_state->head.triggers_for != 0
                                               : !table_state->is_covered)
        return BYPASS_TRIGGERS;
    if (table_state->triggers && !table_state->has_transactions)
        return BYPASS_ENGINE;
    if (table_state->triggers == TRIGGERS_HIDDEN &&
        table_state->head.triggers_for != table_state->fingerprint.created_at)
        return BYPASS_HIDDEN_TRIGGERS;
    return table_state->is_collapsing ? BYPASS_BACKLOG : BYPASS_NONE;
}

/*
 * Leaves a gap when the triggers are new, since changes may have gone unrecorded before them.
 * Triggers are not part of the table hash, because one node's user may see them and another's not.
 */
static bool account_for_triggers(struct feed *feed, struct table_state *table_state,
                                 enum bypass_reason bypass)
{
    struct db *db = feed->backends->db;
    struct head *head = &table_state->head;
    if (table_state != table_state->log || !head->exists || feed->primacy.bypass ||
        backends_mysql_is_down(feed->backends))
        return true;
    if (table_state->triggers == TRIGGERS_HIDDEN)
        return bypass || table_state->sync_state->bypass != BYPASS_TRIGGERS ||
               feed_leave_gap(feed, table_state, 0);
    if (table_state->triggers != TRIGGERS_FINE || table_state->needs_examining ||
        !table_state->fingerprint.created_at)
        return true;
    if ((!head->triggers_for || (table_state->has_new_triggers &&
                                 head->triggers_hash != table_state->fingerprint.triggers)) &&
        !(changes_note_triggers(db, table_state->entity, table_state->fingerprint.created_at,
                                table_state->fingerprint.triggers) &&
          changes_read_head(db, table_state->entity, head)))
        return backends_mysql_failed(feed->backends);
    table_state->has_new_triggers = false;
    return true;
}

/* Works out the table's schema version. False while no checkpoint can be written for it. */
static bool settle_version(struct feed *feed, struct table_state *table_state)
{
    const struct table_state *log = table_state->log;
    if (!table_state->is_readable || (table_state != log && !table_state->is_covered) ||
        feed->primacy.bypass || (feed->tail && find_binlog_bypass_reason(feed, log)) ||
        feed->backends->health->feed > FEED_NO_TABLE ||
        (has_log(feed) ? !log->head.exists
                       : log->complete_at == SYNC_NEVER || lacks_log(feed, log)))
        return false;
    const struct table *table = table_state->entity->table;
    uint64_t parts[] = {log->fingerprint.hash, has_log(feed)};
    struct schema_version version = {table->output_hash,
                                     (feed->primacy.server & TABLE_HASH_SERVER_BITS) |
                                         (uint32_t)XXH3_64bits(parts, sizeof parts) | 1};
    if (memcmp(&version, &table_state->version, sizeof version) != 0) {
        table_state->version = version;
        table_state->takes_lease = has_log(feed);
        table_state->sync_state->table_hash = version.table_hash;
        invalidate_all_copies(feed, table_state);
    }
    return true;
}

/* Reads every checkpoint, and renews every lease, in one batch. */
static void visit_all(struct feed *feed, const bool *have_version, struct visit *visits,
                      size_t width)
{
    struct redis *redis = feed->backends->redis;
    struct buf *leases = NEW(struct buf, feed->entities->count);
    for (size_t i = 0; i < feed->entities->count; i++) {
        struct table_state *table_state = &feed->table_states[i];
        if (have_version[i])
            lease_write(&leases[i], table_state->entity, table_state->version,
                        feed->primacy.server);
        for (size_t primary = 0; primary < width; primary++) {
            struct visit *visit = &visits[i * width + primary];
            visit->line = redis_line(redis, primary);
            visit->is_made = redis_topology(redis)->primaries[primary].has_slots &&
                             !health_is_open(feed->backends->health, primary);
            if (visit->is_made)
                visit->place = lease_queue(redis, visit->line, table_state->entity,
                                           buf_text(&leases[i]), table_state->takes_lease);
        }
    }
    if (!redis_wait(redis))
        backends_redis_failed(feed->backends);
    for (size_t at = 0; at < feed->entities->count * width; at++) {
        const redisReply *reply = visits[at].is_made ? redis_reply(redis, visits[at].place) : NULL;
        if (!reply)
            continue;
        visits[at].checkpoint = span_copy(span_of(reply->element[1]->str));
        if (reply->element[2]->len)
            visits[at].purges = XXH3_64bits(reply->element[2]->str, reply->element[2]->len);
        visits[at].service =
            lease_judge(span_of(reply->element[0]->str), buf_span(&leases[at / width]));
        feed->table_states[at / width].takes_lease &= !have_version[at / width];
    }
    for (size_t i = 0; i < feed->entities->count; i++)
        buf_free(&leases[i]);
    free(leases);
}

/*
 * A keeper that has not reached MySQL yet trusts a checkpoint that has the right output hash.
 * Responses then say that they are possibly stale.
 */
static enum service take_on_trust(struct feed *feed, struct table_state *table_state,
                                  const char *text)
{
    struct checkpoint checkpoint;
    if (table_state->log->is_examined || !backends_mysql_is_down(feed->backends) ||
        !checkpoint_read(&checkpoint, span_of(text)))
        return SERVICE_OFF;
    if (!table_state->log->entity->table)
        description_recall(feed->backends, table_state->log->entity);
    const struct table *table = table_state->entity->table;
    if (!table || table->output_hash != checkpoint.version.output_hash ||
        slots_are_empty(&checkpoint.covered))
        return SERVICE_OFF;
    if (!table_state->sync_state->table_hash)
        table_state->sync_state->table_hash = checkpoint.version.table_hash;
    return SERVICE_ON;
}

/*
 * Invalidates the local copies of whatever changed between this node's position and the head.
 * Returns false without moving if MySQL is down, since moving would leave nothing to serve from.
 */
static bool move_node(struct advance *advance)
{
    struct table_state *table_state = advance->table_state;
    struct backends *backends = advance->feed->backends;
    struct position head = table_state->log->head.position;
    if (table_state->has_followed && position_equals(table_state->followed, head))
        return !backends_mysql_is_down(backends);
    /*
     * If the node is more than CHANGES_PAGE records behind, invalidate all its copies instead of
     * reading the records again. The binlog's records are in memory, so they have no such limit.
     */
    bool reads_records =
        table_state->has_followed && table_state->followed.number < head.number &&
        (advance->feed->tail || head.number - table_state->followed.number <= CHANGES_PAGE);
    const struct records *records =
        reads_records ? advance_read(advance, table_state->followed) : NULL;
    if (backends_mysql_is_down(backends))
        return false;
    table_state->sync_state->position = head.number;
    for (; records && !records->gap; records = advance_read(advance, records->to)) {
        for (size_t i = 0; i < records->ids.count; i++)
            node_move_generation(backends->node, backends->health, table_state->entity->space,
                                 records->ids.items[i]);
        if (position_equals(records->to, head))
            break;
    }
    if (!records || records->gap)
        invalidate_all_copies(advance->feed, table_state);
    table_state->followed = head;
    table_state->has_followed = true;
    return true;
}

/*
 * Has a restore taken the log back behind this node's position? The caller then leaves a gap above
 * that position, because a number that is used twice would make an old checkpoint look current.
 */
static bool is_restored(const struct feed *feed, const struct table_state *table_state)
{
    struct position head = table_state->log->head.position;
    return has_log(feed) && !feed->tail &&
           (head.number < table_state->sync_state->position ||
            (table_state->has_followed && head.number == table_state->followed.number &&
             head.nonce != table_state->followed.nonce && table_state->followed.nonce));
}

static bool has_been_purged(struct table_state *table_state, const struct visit *visits,
                            size_t width)
{
    uint64_t before = table_state->purges;
    uint64_t sum = 0;
    for (size_t primary = 0; primary < width; primary++)
        if (visits[primary].checkpoint)
            table_state->purges = sum += visits[primary].purges;
    return table_state->purges != before;
}

static bool follow_table(struct feed *feed, struct table_state *table_state, bool has_version,
                         struct visit *visits, size_t width, int64_t deadline)
{
    struct sync_state *sync_state = table_state->sync_state;
    struct advance advance = {feed, table_state, .deadline = deadline};
    enum bypass_reason bypass = find_bypass_reason(feed, table_state);
    if (!account_for_triggers(feed, table_state, bypass)) {
        bypass = sync_state->bypass;
        has_version = false;
    }
    if (bypass && !atomic_exchange(&sync_state->bypass, bypass))
        invalidate_all_copies(feed, table_state);
    has_version = has_version && (!is_restored(feed, table_state) ||
                                  feed_leave_gap(feed, table_state, sync_state->position));

    for (size_t primary = 0; primary < width; primary++) {
        struct visit *visit = &visits[primary];
        if (visit->checkpoint && feed->tail && tail_is_missing_changes(feed->tail) &&
            !backends_mysql_is_down(feed->backends)) /* the fault may have been fixed since */
            advance_withdraw(&advance, visit->line, visit->checkpoint);
        if (visit->checkpoint && !has_version)
            visit->service = take_on_trust(feed, table_state, visit->checkpoint);
        else if (visit->checkpoint && visit->service == SERVICE_ON)
            visit->service = advance_checkpoint(&advance, visit->line, &visit->checkpoint);
        /* A primary is distrusted before the node moves, and trusted only afterwards. */
        if (visit->service != SERVICE_ON)
            sync_state->services[primary] = visit->service;
    }
    if (has_been_purged(table_state, visits, width) || advance.has_met_other_history)
        invalidate_all_copies(feed, table_state);
    if (has_version && move_node(&advance) && !bypass) {
        sync_state->followed_at = MAX(table_state->log->complete_at, sync_state->followed_at);
        sync_state->recorded_at =
            MIN(sync_state->followed_at, feed->tail ? INT64_MAX : table_state->log->watched_at);
        const struct health *health = feed->backends->health;
        response_cache_confirm(
            health->response_cache, table_state->entity->index, table_state->version.output_hash,
            sync_state->followed_at + MIN(health->max_lag, SYNC_UNCONFIRMED_TTL));
    }
    for (size_t primary = 0; primary < width; primary++)
        sync_state->services[primary] = visits[primary].service;
    bool is_ttl_only = table_state == table_state->log && table_state->head.exists &&
                       table_state->is_readable && !bypass && !table_state->triggers && !feed->tail;
    if (is_ttl_only && !table_state->is_ttl_only)
        log_info(
            "%s has no triggers, so another program's change shows only when its entry expires",
            table_state->entity->config->name);
    table_state->is_ttl_only = is_ttl_only;
    sync_state->has_triggers =
        table_state->triggers >= TRIGGERS_HIDDEN && (!bypass || bypass == BYPASS_BACKLOG);
    sync_state->bypass = bypass;
    texts_free(&advance.records.ids);
    return advance.has_more;
}

bool feed_follow(struct feed *feed)
{
    size_t count = feed->entities->count;
    size_t width = redis_topology(feed->backends->redis)->count;
    struct visit *visits = NEW(struct visit, count * width);
    bool have_version[CONFIG_MAX_ENTITIES] = {0};
    for (size_t i = 0; i < count; i++)
        have_version[i] = settle_version(feed, &feed->table_states[i]);
    for (size_t primary = 0; primary < width; primary++)
        slots_of(&feed->owned[primary], redis_topology(feed->backends->redis), primary);
    visit_all(feed, have_version, visits, width);

    int64_t deadline = clock_steady() + ADVANCE_TIME_SLICE;
    bool has_more = false;
    for (size_t i = 0; i < count; i++)
        has_more |= follow_table(feed, &feed->table_states[i], have_version[i], visits + i * width,
                                 width, deadline);
    sweeps_drop_unwanted(&feed->sweeps);
    for (size_t at = 0; at < count * width; at++)
        free(visits[at].checkpoint);
    free(visits);
    return has_more;
}
