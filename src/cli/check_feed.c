#include "cli/check_feed.h"

#include "base/clock.h"
#include "cli/finding.h"
#include "db/hazards.h"
#include "db/record.h"
#include "db/schema.h"
#include "hmdp/cli/check_java.h"

#define MIGRATE "." ADVICE "Run \"shopcache migrate\"."

#define BACKLOG_PATIENCE SECOND
#define BACKLOG_PAUSE 50

static bool check_without_transactions(const struct entity *entity, const char *engine,
                                       bool has_triggers)
{
    const char *name = entity->config->name;
    if (has_triggers)
        return finding_report(FAILED,
                              "%s: %s " HAZARDS_NO_TRANSACTIONS "." ADVICE
                              "Run ALTER TABLE %s ENGINE = InnoDB, or drop them with "
                              "\"shopcache migrate --no-triggers\".",
                              name, engine, entity->table->sql_name);
    return finding_report(WARNING,
                          "%s: %s has no transactions, so the table can have no triggers, and "
                          "changes made by others show only when the entry expires%s." ADVICE
                          "Run ALTER TABLE %s ENGINE = InnoDB, then \"shopcache migrate\".",
                          name, engine,
                          entity->config->writable ? ". A write that is refused may have been made"
                                                   : "",
                          entity->table->sql_name);
}

static bool check_cascades(struct db *db, const struct entity *entity)
{
    const char *name = entity->config->name;
    struct buf lines = {0};
    bool is_listed = hazards_list_cascades(db, entity->table->sql_name, &lines);
    for (struct span rest = buf_span(&lines); rest.length;) {
        struct span key = span_cut(&rest, '\n');
        finding_report(WARNING,
                       "%s: a foreign key's cascade fires no trigger, so its changes show only "
                       "when the entry expires: %.*s" ADVICE
                       "Change these rows before their parent, or run \"shopcache purge %s --all\" "
                       "afterwards.",
                       name, SPAN_FORMAT(key), name);
    }
    buf_free(&lines);
    return is_listed || finding_report(FAILED, "%s: %s", name, db_error(db));
}

static bool check_triggers(struct db *db, const struct entity *entity, bool has_table)
{
    const char *name = entity->config->name;
    enum trigger_state worst = TRIGGER_FINE;
    size_t present = 0;
    for (size_t event = 0; event < SCHEMA_EVENTS; event++) {
        struct trigger trigger;
        bool is_inspected = schema_inspect_trigger(db, entity, event, &trigger);
        schema_free_trigger(&trigger);
        if (!is_inspected)
            return finding_report(FAILED, "%s: %s", name, db_error(db));
        if (trigger.state != TRIGGER_MISSING) {
            worst = MIN(worst, trigger.state);
            present++;
        }
    }
    struct engine engine;
    if (!hazards_find_engine(db, entity->config->table, &engine))
        return finding_report(FAILED, "%s: %s", name, db_error(db));
    if (*engine.name)
        return check_without_transactions(entity, engine.name, present);
    if (!has_table)
        return !present ||
               finding_report(FAILED,
                              "%s: its triggers have no change table, so every write to the "
                              "table fails" MIGRATE,
                              name);
    if (worst == TRIGGER_ORPHANED)
        return finding_report(
            FAILED, "%s: the triggers' definer is gone, so every write to the table fails" MIGRATE,
            name);
    if (worst == TRIGGER_OUTDATED)
        return finding_report(FAILED, "%s: the triggers are for another table or key" MIGRATE,
                              name);
    if (!present)
        return finding_report(
            WARNING,
            "%s: triggers are missing. Changes made by others show only when the entry "
            "expires, or, if it has had triggers, every read goes to MySQL" MIGRATE,
            name);
    if (present < SCHEMA_EVENTS)
        return finding_report(
            WARNING, "%s: some triggers are missing, so every read goes to MySQL" MIGRATE, name);
    if (worst == TRIGGER_HIDDEN)
        return finding_report(
            WARNING,
            "%s: the triggers exist, but this user may not see them. After each ALTER of "
            "the table, reads go to MySQL until \"shopcache migrate\" has run." ADVICE
            "Grant TRIGGER on the table to avoid that.",
            name);
    if (worst == TRIGGER_UNVERIFIED)
        return finding_report(
            WARNING, "%s: the triggers are there, but this user may not check their definer", name);
    return finding_report(OK, "%s: triggers and their definer", name);
}

/* Do the entity's triggers, if it has any, record the columns of each of its lists? */
static bool check_coverage(struct db *db, const struct entity *entity)
{
    struct trigger trigger;
    bool is_read = schema_inspect_trigger(db, entity, 1, &trigger) &&
                   (trigger.state < TRIGGER_HIDDEN || trigger.found.length ||
                    changes_read_tags(db, entity, &trigger.found));
    bool has_triggers = trigger.state >= TRIGGER_ORPHANED;
    bool has_warned = false;
    for (const struct entity *list = entity; is_read && (list = list->next_list);) {
        if (!list->table || (has_triggers && record_covers(buf_span(&trigger.found), list->table)))
            continue;
        if (!list->config->is_built_in)
            finding_report(
                WARNING,
                "%s: it is read from MySQL until the triggers of %s record its by columns" MIGRATE,
                list->config->name, entity->config->name);
        else if (has_triggers && !has_warned)
            check_java_triggers(entity->config);
        has_warned = true;
    }
    if (trigger.has_other_lists && !has_warned)
        finding_report(WARNING,
                       "%s: the triggers record columns that no list of this file needs. If one of "
                       "those is dropped or renamed, every write to the table fails" MIGRATE,
                       entity->config->name);
    schema_free_trigger(&trigger);
    return is_read || finding_report(FAILED, "%s: %s", entity->config->name, db_error(db));
}

/*
 * A backlog is the committed changes that still have no position at `deadline`. A running node
 * would have given them one by then.
 */
static bool check_backlog(struct db *db, const struct entity *entity, int64_t deadline)
{
    const char *name = entity->config->name;
    struct pending page = {.entity = entity};
    bool is_read = changes_try_privileges(db) && changes_poll(db, &(struct pending *){&page}, 1) &&
                   changes_keep_committed(db, &page, NULL);
    bool is_full = page.count == CHANGES_PAGE;
    while (is_read && page.count && clock_steady() < deadline) {
        clock_sleep(BACKLOG_PAUSE);
        is_read = changes_keep_committed(db, &page, NULL);
    }
    if (!is_read)
        return finding_report(
            FAILED, "%s: %s" ADVICE "Grant SELECT, INSERT, UPDATE and DELETE on " CHANGES_TABLE ".",
            name, db_error(db));
    if (page.count)
        return finding_report(WARNING,
                              "%s: a backlog of %zu changes%s. It grows while no node runs", name,
                              page.count, is_full ? " or more" : "");
    return finding_report(OK, "%s: no backlog of changes", name);
}

static bool check_strays(struct db *db, const struct entities *entities)
{
    struct buf names = {0};
    bool is_listed = schema_list_strays(db, entities, &names);
    for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
        struct buf drop = {0};
        schema_add_drop(&drop, names.data + at);
        finding_report(
            WARNING,
            "a trigger is for no entity of this file. Unless another file has that entity, run: %s",
            buf_text(&drop));
        buf_free(&drop);
    }
    buf_free(&names);
    return is_listed || finding_report(FAILED, "the triggers: %s", db_error(db));
}

/* Reports server settings and usage that interfere with the triggers or the change table. */
static bool check_server(struct db *db, const struct entities *entities, bool has_table)
{
    int64_t logs_statements = 0;
    int64_t table_locks = 0;
    struct engine engine;
    if (!db_number(db, "SELECT @@log_bin AND @@global.binlog_format = 'STATEMENT'", NULL,
                   &logs_statements) ||
        !hazards_find_engine(db, CHANGES_TABLE, &engine) ||
        (db_is_mariadb(db) &&
         !db_number(db,
                    "SELECT CAST(variable_value AS SIGNED) FROM information_schema.global_status "
                    "WHERE variable_name = 'COM_LOCK_TABLES'",
                    NULL, &table_locks)))
        return finding_report(FAILED, "MySQL: %s", db_error(db));
    if (logs_statements)
        finding_report(WARNING, "with binlog_format = STATEMENT, triggers make each write to their "
                                "table log an \"unsafe statement\" warning." ADVICE
                                "Set binlog_format to ROW or MIXED.");
    if (table_locks)
        finding_report(WARNING, "something has run LOCK TABLES on this server. " HAZARDS_LOCK_TABLES
                                "." ADVICE "If the application writes in that way, use "
                                "transactions instead, or \"migrate --no-triggers\".");
    if (has_table && entities->source_count > 1 && !db_is_mariadb(db))
        finding_report(WARNING,
                       "on this server, LOCK TABLES ... WRITE on one table with triggers also "
                       "locks " CHANGES_TABLE
                       ", and so holds up writes to the others, and the feed." ADVICE
                       "Use transactions instead, and mysqldump --skip-add-locks.");
    return !*engine.name ||
           finding_report(FAILED,
                          "the change table's engine, %s, has no transactions." ADVICE
                          "Run ALTER TABLE " CHANGES_TABLE " ENGINE = InnoDB.",
                          engine.name);
}

bool check_feed(struct db *db, const struct entities *entities, bool is_primary)
{
    int64_t format = 0;
    if (!schema_read_format(db, &format))
        return finding_report(FAILED, "the change table: %s", db_error(db));
    bool has_table = format != SCHEMA_NO_TABLE;
    if (!format || format > SCHEMA_FORMAT)
        return finding_report(FAILED, "table " CHANGES_TABLE " %s", SCHEMA_MISMATCH(format));
    if (format == SCHEMA_FORMAT)
        finding_report(OK, "the change table, format %d", SCHEMA_FORMAT);
    else if (has_table)
        finding_report(
            WARNING,
            "the change table has format 1. Every read goes to MySQL until it is upgraded" MIGRATE);
    else
        finding_report(
            WARNING,
            "there is no change table. Writes are refused, changes made by others show only "
            "when the entry expires, and a Redis that restarts may bring old rows back" MIGRATE);
    bool is_healthy = check_server(db, entities, has_table);
    is_healthy &= check_strays(db, entities);
    int64_t deadline = clock_steady() + BACKLOG_PATIENCE;
    for (const struct entity *entity = entities->items;
         entity < entities->items + entities->source_count; entity++) {
        if (entity->table) {
            is_healthy &= check_triggers(db, entity, has_table);
            is_healthy &= check_coverage(db, entity);
            is_healthy &= check_cascades(db, entity);
        }
        if (format == SCHEMA_FORMAT && is_primary)
            is_healthy &= check_backlog(db, entity, deadline);
    }
    return is_healthy;
}
