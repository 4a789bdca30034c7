#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "db/describe.h"
#include "db/hazards.h"
#include "db/record.h"
#include "db/schema.h"
#include "feed/tail.h"

/*
 * Triggers that this user may not see leave no trace in a table fingerprint, so they are looked up
 * by name. Each watch does that for this many entities.
 */
#define HIDDEN_AT_ONCE(entities) MAX(2, (entities) / 32)

static bool check_format(struct backends *backends)
{
    int64_t format = 0;
    if (!schema_read_format(backends->db, &format))
        return backends_mysql_failed(backends);
    if (format > SCHEMA_FORMAT &&
        atomic_exchange(&backends->health->feed, FEED_TOO_NEW) != FEED_TOO_NEW)
        log_error(FEED_LATER ", which until then takes no writes and does not read Redis");
    else if (format <= SCHEMA_FORMAT && backends->health->feed == FEED_TOO_NEW)
        backends->health->feed = FEED_TOO_OLD; /* until a poll succeeds */
    return true;
}

/* Sums up the entity's three triggers. `tags` gets the SQL of one, if this user may see it. */
static bool examine_triggers(struct db *db, const struct entity *entity, enum triggers *triggers,
                             struct buf *tags)
{
    size_t counts[TRIGGER_FINE + 1] = {0};
    for (size_t event = 0; event < SCHEMA_EVENTS; event++) {
        struct trigger trigger;
        bool is_inspected = schema_inspect_trigger(db, entity, event, &trigger);
        if (!tags->length)
            buf_add(tags, buf_span(&trigger.found));
        schema_free_trigger(&trigger);
        if (!is_inspected)
            return false;
        counts[trigger.state]++;
    }
    *triggers = counts[TRIGGER_MISSING] == SCHEMA_EVENTS              ? TRIGGERS_NONE
                : counts[TRIGGER_MISSING] || counts[TRIGGER_OUTDATED] ? TRIGGERS_BROKEN
                : counts[TRIGGER_HIDDEN]                              ? TRIGGERS_HIDDEN
                                                                      : TRIGGERS_FINE;
    return true;
}

/*
 * Works out which of the source and its lists the log covers. Correctness does not depend on this,
 * since a record that lacks a list's columns is a gap for that list. It only saves flushes.
 */
static void find_covered(struct feed *feed, const struct table_state *log, struct span tags)
{
    for (const struct entity *each = log->entity; each; each = each->next_list) {
        struct table_state *table_state = &feed->table_states[each->index];
        table_state->is_readable = log->is_readable && entity_fits_source(each);
        table_state->is_covered =
            table_state->is_readable &&
            (feed->tail || (log->triggers >= TRIGGERS_HIDDEN && record_covers(tags, each->table)));
    }
}

/*
 * Describes the table and inspects its triggers. A table that DDL has locked waits for the next
 * watch.
 */
static void examine(struct feed *feed, struct table_state *table_state,
                    struct fingerprint fingerprint, int64_t began)
{
    struct backends *backends = feed->backends;
    struct entity *entity = table_state->entity;
    const struct table *before = entity->table;
    enum triggers triggers = TRIGGERS_NONE;
    struct engine engine = {0};
    struct buf tags = {0};
    bool is_readable =
        describe_table(backends->db, entity) &&
        (feed->tail ? tail_examine(feed, table_state)
                    : hazards_find_engine(backends->db, entity->config->table, &engine) &&
                          examine_triggers(backends->db, entity, &triggers, &tags));
    bool are_tags_hidden = triggers >= TRIGGERS_HIDDEN && !tags.length;
    is_readable =
        is_readable && (!are_tags_hidden || changes_read_tags(backends->db, entity, &tags));
    enum db_fault fault = db_fault(backends->db);
    if (!is_readable) {
        buf_free(&tags);
        backends_mysql_failed(backends);
        if (fault == DB_BUSY || db_is_unreachable(fault))
            return;
    }
    const struct table *after = entity->table;
    if (is_readable && after != before && after->missing)
        log_warning("table %s has no column \"%s\"; serving the others", after->sql_name,
                    after->missing);
    table_state->has_new_triggers |= fingerprint.triggers != table_state->fingerprint.triggers;
    table_state->fingerprint = fingerprint;
    table_state->examined_table = after;
    table_state->triggers = triggers;
    table_state->has_transactions = !*engine.name;
    table_state->is_examined = true;
    table_state->watched_at = began;
    table_state->is_readable = is_readable;
    table_state->needs_examining =
        !is_readable || (feed->tail && !decoder_has_subject(feed->tail->decoder, entity->index));
    table_state->are_tags_hidden = are_tags_hidden;
    find_covered(feed, table_state, buf_span(&tags));
    buf_free(&tags);
}

/* Picks the next few tables whose triggers may be hidden, round robin, to be examined. */
static void choose_hidden(struct feed *feed)
{
    size_t count = feed->entities->source_count;
    for (size_t left = count, chosen = 0; left && chosen < HIDDEN_AT_ONCE(count); left--) {
        struct table_state *table_state = &feed->table_states[feed->next_hidden++ % count];
        if (table_state->are_tags_hidden || table_state->sync_state->bypass == BYPASS_TRIGGERS) {
            table_state->needs_examining = true;
            chosen++;
        }
    }
}

static bool takes_writes(const struct feed *feed)
{
    return !feed->primacy.bypass && !feed->primacy.replica;
}

/*
 * Sends every thread to the server that has been found. Rows from a server that is not the primary
 * are kept as local copies, and no record in the log ever invalidates those:
 *
 *   the address leads to a lagging replica   a worker copies an old row, and marks it as stale
 *   the address leads to the primary again   the schema version and the position are unchanged
 *
 * So all copies are invalidated when the bypass ends: after the switch, so that no later load reads
 * the replica, and before responses stop saying that they may be stale.
 */
static void adopt_server(struct feed *feed)
{
    struct health *health = feed->backends->health;
    if (feed->primacy.bypass)
        health->server_bypass = feed->primacy.bypass;
    health->server = feed->primacy.server;
    if (feed->primacy.bypass || !health->server_bypass)
        return;
    for (size_t i = 0; i < feed->entities->count; i++)
        node_move_all_generations(feed->backends->node, health, i);
    health->server_bypass = BYPASS_NONE;
}

/*
 * Finds out which server MySQL's address leads to. After a switchover, only a new connection
 * reaches the new primary, so reconnect unless the current server takes writes. Once
 * `health->server` names another server, every other thread leaves the old one.
 */
static bool find_server(struct feed *feed)
{
    struct db *db = feed->backends->db;
    struct health *health = feed->backends->health;
    db_keep_to_server(db, NULL);
    bool is_known = !backends_mysql_is_down(feed->backends) && takes_writes(feed) &&
                    primacy_read(db, &feed->primacy) && takes_writes(feed);
    if (!is_known && (db_fault(db) != DB_DOWN || backends_mysql_is_down(feed->backends))) {
        db_disconnect(db);
        is_known = primacy_read(db, &feed->primacy);
    }
    db_keep_to_server(db, &health->server);
    if (!is_known)
        return backends_mysql_failed(feed->backends);
    if (health->server && health->server != feed->primacy.server)
        log_info("MySQL's address now leads to another server");
    bool was_behind = atomic_exchange(&health->replica, feed->primacy.replica) == REPLICA_BEHIND;
    adopt_server(feed);
    if (health_doubts_server(health))
        response_cache_invalidate_all(health->response_cache);
    if (!was_behind && feed->primacy.replica == REPLICA_BEHIND)
        log_warning(REPLICA_IS_BEHIND);
    else if (was_behind && feed->primacy.replica == REPLICA_CURRENT)
        log_info("the replica has caught up");
    return true;
}

bool feed_watch(struct feed *feed)
{
    struct backends *backends = feed->backends;
    struct fingerprints fingerprints;
    feed->needs_watch = false;
    int64_t began = clock_steady();
    if (!find_server(feed))
        return false;
    if (!(feed->tail ? tail_watch(feed) : check_format(backends)) ||
        !(fingerprints_read(backends->db, feed->entities, &fingerprints) ||
          backends_mysql_failed(backends)))
        return true;
    choose_hidden(feed);
    for (size_t i = 0; i < feed->entities->source_count && db_fault(backends->db) != DB_DOWN; i++) {
        struct table_state *table_state = &feed->table_states[i];
        /* Another thread may have described the table during an ALTER that has been undone since.
         */
        if (!table_state->is_examined || table_state->needs_examining ||
            table_state->entity->table != table_state->examined_table ||
            memcmp(&table_state->fingerprint, &fingerprints.tables[i],
                   sizeof table_state->fingerprint) != 0)
            examine(feed, table_state, fingerprints.tables[i], began);
        else if (!table_state->are_tags_hidden)
            table_state->watched_at = began;
        if (table_state->is_readable && memcmp(&table_state->fingerprint, &fingerprints.tables[i],
                                               sizeof table_state->fingerprint) == 0)
            description_share(backends->health, table_state->entity, table_state->examined_table,
                              began);
    }
    return true;
}
