#include "feed/triggers/check.h"

#include "base/clock.h"
#include "base/finding.h"
#include "feed/triggers/changes.h"
#include "feed/triggers/inspection.h"
#include "feed/triggers/lapses.h"
#include "feed/triggers/record.h"
#include "hmdp/feed/java_triggers.h"

#define MIGRATE "." ADVICE "Run \"shopcache migrate\"."
#define UNCACHED ", so every read goes to MySQL"

#define BACKLOG_PATIENCE SECOND
#define BACKLOG_PAUSE 50

static bool check_without_transactions(const struct entity *entity,
                                       const struct inspection *inspection)
{
    const char *name = entity->config->name;
    const char *engine = inspection->engine.name;
    if (inspection_count_own(inspection))
        return finding_report(FAILED,
                              "%s: %s " HAZARDS_NO_TRANSACTIONS "." ADVICE
                              "Run ALTER TABLE %s ENGINE = InnoDB, or drop them with "
                              "\"shopcache migrate --no-triggers\".",
                              name, engine, entity->table->sql_name);
    return finding_report(
        WARNING,
        "%s: %s has no transactions, so the table can have no triggers, and "
        "%s%s." ADVICE "Run ALTER TABLE %s ENGINE = InnoDB, then \"shopcache migrate\".",
        name, engine,
        inspection_is_ttl_only(inspection)
            ? "changes made by others show only when the entry expires"
            : "every read goes to MySQL",
        entity->config->writable ? ". A write that is refused may have been made" : "",
        entity->table->sql_name);
}

static bool report_parent(const char *name, const struct inspection *inspection)
{
    if (inspection->foreign.length)
        return finding_report(WARNING,
                              "%s: a foreign key cascades into it from %.*s, which is in another "
                              "database" UNCACHED "." ADVICE "Set feed = binlog.",
                              name, SPAN_FORMAT(buf_span(&inspection->foreign)));
    return finding_report(WARNING,
                          "%s: this user may not see whether foreign keys cascade into it" UNCACHED
                          "." ADVICE "Grant SELECT on %.*s.",
                          name, SPAN_FORMAT(buf_span(&inspection->hidden)));
}

static bool report_triggers(const char *name, const struct inspection *inspection,
                            enum trigger_state worst)
{
    size_t count = inspection_count_own(inspection);
    if (count && worst == TRIGGER_OUTDATED)
        return finding_report(
            FAILED, "%s: the triggers are for another table, key or format" MIGRATE, name);
    return finding_report(WARNING, "%s: %striggers are missing" UNCACHED MIGRATE, name,
                          count ? "some " : "");
}

static bool report_parent_triggers(const char *name, const struct triggers *triggers)
{
    const struct trigger *trigger = triggers->items + EVENT_COUNT;
    while (trigger->state > TRIGGER_OUTDATED)
        trigger++;
    return finding_report(
        WARNING,
        "%s: a foreign key cascades into it from %s, which lacks its trigger" UNCACHED MIGRATE,
        name, trigger->table);
}

static bool check_triggers(const struct entity *entity, const struct inspection *inspection)
{
    const char *name = entity->config->name;
    enum bypass_reason reason = inspection_judge(inspection, entity);
    enum trigger_state worst = TRIGGER_FINE;
    for (size_t i = 0; i < inspection->triggers.count; i++) {
        enum trigger_state state = inspection->triggers.items[i].state;
        if (state == TRIGGER_ORPHANED)
            return finding_report(
                FAILED, "%s: the triggers' definer is gone, so every write to %s fails" MIGRATE,
                name, inspection->triggers.items[i].table);
        worst = state ? MIN(worst, state) : worst;
    }
    if (*inspection->engine.name)
        return check_without_transactions(entity, inspection);
    if (inspection_is_ttl_only(inspection))
        return finding_report(WARNING,
                              "%s: triggers are missing, so changes made by others show only when "
                              "the entry expires" MIGRATE,
                              name);
    if (reason == BYPASS_PARENT)
        return report_parent(name, inspection);
    if (reason == BYPASS_TRIGGERS)
        return report_triggers(name, inspection, worst);
    if (reason == BYPASS_PARENT_TRIGGERS)
        return report_parent_triggers(name, &inspection->triggers);
    if (reason == BYPASS_NO_PROCEDURE)
        return finding_report(WARNING,
                              "%s: procedure " LAPSES_PROCEDURE
                              " is missing, or closed to this user" UNCACHED "." ADVICE
                              "Run \"shopcache migrate\", and grant EXECUTE on the procedure.",
                              name);
    if (reason)
        return finding_report(WARNING, "%s is read from MySQL: %s", name, bypass_explain(reason));
    if (worst == TRIGGER_HIDDEN)
        return finding_report(
            WARNING,
            "%s: the triggers exist, but this user may not see them. After each ALTER of "
            "the table, reads go to MySQL until \"shopcache migrate\" has run." ADVICE
            "Grant TRIGGER on the table%s to avoid that.",
            name, inspection->triggers.count > EVENT_COUNT ? " and its parents" : "");
    if (worst == TRIGGER_UNVERIFIED)
        return finding_report(
            WARNING, "%s: the triggers are there, but this user may not check their definer", name);
    return finding_report(OK, "%s: triggers and their definer", name);
}

/* Do the entity's triggers, if it has any, record the columns of each of its lists? */
static void check_coverage(const struct entity *entity, const struct inspection *inspection)
{
    const struct trigger *update = &inspection->triggers.items[EVENT_UPDATE];
    bool has_triggers = update->state > TRIGGER_OUTDATED;
    bool has_warned = false;
    for (const struct entity *list = entity; (list = list->next_list);) {
        if (!list->table ||
            (has_triggers && record_covers(buf_span(&inspection->tags), list->table)))
            continue;
        if (!list->config->is_built_in)
            finding_report(
                WARNING, "%s: it is read from MySQL until the triggers of %s record its %s" MIGRATE,
                list->config->name, entity->config->name,
                list->config->input ? "conditions" : "by columns");
        else if (has_triggers && !has_warned)
            java_triggers_warn(entity->config);
        has_warned = true;
    }
    if (has_triggers && update->differs && !has_warned)
        finding_report(WARNING,
                       "%s: the triggers were made for other columns or lists, so a write may "
                       "invalidate more than it needs to" MIGRATE,
                       entity->config->name);
}

static bool check_entity(struct db *db, const struct entity *entity)
{
    struct inspection inspection;
    bool is_healthy = inspection_make(db, entity, &inspection) ||
                      finding_report(FAILED, "%s: %s", entity->config->name, db_error(db));
    if (is_healthy) {
        is_healthy = check_triggers(entity, &inspection);
        check_coverage(entity, &inspection);
    }
    inspection_free(&inspection);
    return is_healthy;
}

/*
 * A backlog is the committed changes that still have no position after a while. A running node
 * would have given them one by then.
 */
static bool check_backlog(struct db *db)
{
    struct pending page = {0};
    int64_t deadline = clock_steady() + BACKLOG_PATIENCE;
    bool is_read = changes_try_privileges(db) && changes_poll_all(db, NULL, NULL, 0, &page) &&
                   changes_keep_committed(db, &page, NULL, NULL);
    bool is_full = page.count == CHANGES_PAGE;
    while (is_read && page.count && clock_steady() < deadline) {
        clock_sleep(BACKLOG_PAUSE);
        is_read = changes_keep_committed(db, &page, NULL, NULL);
    }
    if (!is_read && db_fault(db) == DB_DENIED)
        return finding_report(FAILED,
                              "the change table: %s" ADVICE
                              "Grant SELECT, INSERT, UPDATE and DELETE on " CHANGES_TABLE
                              " and " HEADS_TABLE ".",
                              db_error(db));
    if (!is_read || !page.head.exists)
        return finding_report(FAILED, "the change table: %s" MIGRATE,
                              is_read ? HEADS_TABLE " has no head" : db_error(db));
    if (page.count)
        return finding_report(WARNING, "a backlog of %zu changes%s. It grows while no node runs",
                              page.count, is_full ? " or more" : "");
    return finding_report(OK, "no backlog of changes");
}

static bool check_strays(struct db *db, const struct entities *entities)
{
    struct texts own = {0};
    struct texts strays = {0};
    bool is_listed = inspection_list_all(db, entities, &own, &strays);
    for (size_t i = 0; i < strays.count; i++) {
        struct buf drop = {0};
        trigger_add_drop(&drop, strays.items[i]);
        finding_report(
            WARNING,
            "a trigger is for no entity of this file. Unless another file has that entity, run: %s",
            buf_text(&drop));
        buf_free(&drop);
    }
    for (size_t i = 0; i < own.count; i++)
        if (span_take_end(&(struct span){own.items[i], strlen(own.items[i])},
                          SPAN(TRIGGER_STAND_IN)))
            finding_report(WARNING, "trigger %s is left from a migration that failed" MIGRATE,
                           own.items[i]);
    texts_free(&own);
    texts_free(&strays);
    return is_listed || finding_report(FAILED, "the triggers: %s", db_error(db));
}

static bool check_engine(struct db *db, const char *table)
{
    struct engine engine;
    if (!hazards_find_engine(db, table, &engine))
        return finding_report(FAILED, "MySQL: %s", db_error(db));
    return !*engine.name ||
           finding_report(FAILED,
                          "the change table's engine, %s, has no transactions." ADVICE
                          "Run ALTER TABLE %s ENGINE = InnoDB.",
                          engine.name, table);
}

/* Reports server settings and usage that interfere with the triggers or the change table. */
static bool check_server(struct db *db, const struct entities *entities, bool has_table)
{
    int64_t logs_statements = 0;
    if (!db_number(db, "SELECT @@log_bin AND @@global.binlog_format = 'STATEMENT'", NULL,
                   &logs_statements))
        return finding_report(FAILED, "MySQL: %s", db_error(db));
    if (logs_statements)
        finding_report(WARNING, "with binlog_format = STATEMENT, triggers make each write to their "
                                "table log an \"unsafe statement\" warning." ADVICE
                                "Set binlog_format to ROW or MIXED.");
    if (has_table && entities->source_count > 1 && !db_is_mariadb(db))
        finding_report(WARNING,
                       "on this server, LOCK TABLES ... WRITE on one table with triggers also "
                       "locks " CHANGES_TABLE
                       ", and so holds up writes to the others, and the feed." ADVICE
                       "Use transactions instead, and mysqldump --skip-add-locks; or set "
                       "feed = binlog and run \"shopcache migrate --remove\".");
    return check_engine(db, CHANGES_TABLE) && check_engine(db, HEADS_TABLE);
}

bool check_feed(struct db *db, const struct entities *entities, const struct primacy *primacy)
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
        finding_report(WARNING, "the change table has format %" PRId64 UNCACHED MIGRATE, format);
    else
        finding_report(WARNING, "there is no change table" UNCACHED MIGRATE);
    bool is_healthy = check_server(db, entities, has_table);
    is_healthy &= check_strays(db, entities);
    if (format != SCHEMA_FORMAT)
        return is_healthy;
    if (!primacy->bypass && !check_backlog(db)) /* the entities' notes are out of reach too */
        return false;
    for (size_t i = 0; i < entities->source_count; i++)
        if (entities->items[i].table)
            is_healthy &= check_entity(db, &entities->items[i]);
    return is_healthy;
}
