#include "db/schema.h"

#include "base/clock.h"
#include "db/match.h"
#include "db/record.h"

#include <mysqld_error.h>
#include <stdio.h>

#define FORMAT_PREFIX "shopcache format "

/*
 * The columns and index that format 2 adds; db/record.h explains the keys. The columns hold any
 * value of a key that a trigger was made for, so no value can make the application's write fail.
 * Nothing uses done_at, done_in or by_state, which come from format 1.
 */
#define FORMAT_2(add)                                                                              \
    "  " add "position BIGINT,\n"                                                                  \
    "  " add "nonce BIGINT,\n"                                                                     \
    "  " add "prior_nonce BIGINT,\n"                                                               \
    "  " add "triggers_for BIGINT,\n"                                                              \
    "  " add "triggers_hash BIGINT,\n"                                                             \
    "  " add "keyed_by BIGINT,\n"                                                                  \
    "  " add "old_key LONGBLOB,\n"                                                                 \
    "  " add "new_key LONGBLOB,\n"                                                                 \
    "  " add "KEY by_position (entity, position, seq)"

// clang-format off
const char schema_create_table[] =
    "CREATE TABLE IF NOT EXISTS " CHANGES_TABLE " (\n"
    "  seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,\n"
    "  entity VARBINARY(64) NOT NULL,\n"
    "  old_id DECIMAL(20),\n"
    "  new_id DECIMAL(20),\n"
    "  changed_at DATETIME(3) NOT NULL,\n"
    "  done_at DATETIME(3),\n"
    "  done_in BIGINT,\n"
    FORMAT_2("") ",\n"
    "  KEY by_state (entity, done_at, done_in)\n"
    ") ENGINE = InnoDB COMMENT = '" FORMAT_PREFIX "2'";

const char schema_upgrade_table[] =
    "ALTER TABLE " CHANGES_TABLE "\n"
    FORMAT_2("ADD ") ",\n"
    "  COMMENT = '" FORMAT_PREFIX "2', LOCK = NONE";
// clang-format on

static const char *const events[SCHEMA_EVENTS] = {"insert", "update", "delete"};

static void take_format(const struct span *cells, void *argument)
{
    struct span comment = cells[0].data ? cells[0] : SPAN("");
    if (!span_take(&comment, SPAN(FORMAT_PREFIX)))
        *(int64_t *)argument = 0;
    else if (!span_to_id(comment, argument))
        *(int64_t *)argument = INT64_MAX; /* only a later version can have written such a comment */
}

bool schema_read_format(struct db *db, int64_t *format)
{
    *format = SCHEMA_NO_TABLE;
    return db_execute(db,
                      &(struct db_statement){
                          "SELECT table_comment FROM information_schema.tables "
                          "WHERE table_schema = DATABASE() AND table_name = '" CHANGES_TABLE "'",
                          .on_row = take_format, .argument = format});
}

void schema_name_trigger(char name[static 65], const char *entity, size_t event)
{
    snprintf(name, 65, "shopcache_%s_%s", entity, events[event]);
}

void schema_add_drop(struct buf *sql, const char *name)
{
    buf_add(sql, SPAN("DROP TRIGGER IF EXISTS "));
    column_quote(sql, name);
}

/* One plain INSERT: INSERT ... SELECT would hold the table's AUTO_INCREMENT lock. */
#define PLAIN_ACTION "INSERT INTO " CHANGES_TABLE " (changed_at, entity, old_id, new_id) "

/* Without IGNORE, text that cannot be converted to UTF-8 would fail the application's write. */
#define KEYED_ACTION                                                                               \
    "INSERT IGNORE INTO " CHANGES_TABLE " (changed_at, entity, old_id, new_id, old_key, new_key) "

struct inspection {
    struct trigger *trigger;
    const struct table *table;
    struct buf values; /* the start of the VALUES clause, which does not depend on the lists */
    struct buf action;
    struct buf definer;
};

static bool serves_entity(const struct inspection *inspection, struct span action)
{
    return (span_take(&action, SPAN(PLAIN_ACTION)) || span_take(&action, SPAN(KEYED_ACTION))) &&
           span_take(&action, buf_span(&inspection->values)) &&
           (span_equals(action, SPAN(")")) || span_take(&action, SPAN(", "))) &&
           record_covers(action, inspection->table);
}

static void take_trigger(const struct span *cells, void *argument)
{
    struct inspection *inspection = argument;
    struct span action = cells[0];
    /* MySQL may keep a script's semicolon at the end of the statement. */
    const char *end = action.data ? memrchr(action.data, ')', action.length) : NULL;
    action.length = end ? (size_t)(end + 1 - action.data) : 0;
    /* A user who may only write to the table sees just the trigger's name and table on MariaDB. */
    if (!cells[0].data || !cells[1].data) {
        inspection->trigger->state = TRIGGER_UNVERIFIED;
    } else if (!serves_entity(inspection, action)) {
        inspection->trigger->state = TRIGGER_OUTDATED;
    } else {
        inspection->trigger->state = TRIGGER_FINE;
        inspection->trigger->has_other_lists = !span_equals(action, buf_span(&inspection->action));
        buf_add(&inspection->trigger->found, action);
        if (!span_equals(cells[1], cells[2]))
            buf_add(&inspection->definer, cells[1]);
    }
}

static bool check_definer(struct db *db, struct trigger *trigger, const char *definer)
{
    int64_t accounts = 0;
    if (db_number(db, "SELECT COUNT(*) FROM mysql.user WHERE CONCAT(user, '@', host) = BINARY ?",
                  definer, &accounts))
        trigger->state = accounts ? TRIGGER_FINE : TRIGGER_ORPHANED;
    else if (db_fault(db) == DB_DENIED)
        trigger->state = TRIGGER_UNVERIFIED;
    else
        return false;
    return true;
}

/* Both servers look for the trigger before they check privileges, so "denied" means "exists". */
static bool find_by_name(struct db *db, const char *name, bool *exists)
{
    char sql[128];
    snprintf(sql, sizeof sql, "SHOW CREATE TRIGGER `%s`", name);
    *exists = db_run(db, sql) || db_fault(db) == DB_DENIED;
    return *exists || db_error_code(db) == ER_TRG_DOES_NOT_EXIST;
}

bool schema_has_triggers(struct db *db, const struct entity *entity, bool *has_any)
{
    *has_any = false;
    for (size_t event = 0; event < SCHEMA_EVENTS && !*has_any; event++) {
        char name[65];
        schema_name_trigger(name, entity->config->name, event);
        if (!find_by_name(db, name, has_any))
            return false;
    }
    return true;
}

void schema_add_creation_time(struct buf *sql, const struct entity *entity)
{
    buf_add(sql, SPAN("(SELECT MAX(UNIX_TIMESTAMP(create_time)) FROM information_schema.tables "
                      "WHERE table_schema = DATABASE() AND table_name = "));
    match_add_text(sql, span_of(entity->config->table));
    buf_add(sql, SPAN(")"));
}

/* `rows` are "OLD." and "NEW.", or NULL where the event has no such row. */
static void write_action(struct inspection *inspection, const struct entity *entity,
                         const char *const rows[static 2])
{
    const struct table *table = inspection->table;
    struct buf keys = {0};
    bool has_keys = false;
    buf_printf(&inspection->values, "VALUES (UTC_TIMESTAMP(3), '%s'", entity->config->name);
    for (size_t i = 0; i < 2; i++) {
        if (rows[i] && table_is_numbered(table))
            buf_printf(&inspection->values, ", %s%s", rows[i], table->key.columns[0]->sql_name);
        else
            buf_add(&inspection->values, SPAN(", NULL"));
        buf_add(&keys, rows[i] ? SPAN(", ") : SPAN(", NULL"));
        has_keys |= rows[i] && record_add_keys(&keys, entity, rows[i]);
    }
    buf_printf(&inspection->action, "%s%s%s)", has_keys ? KEYED_ACTION : PLAIN_ACTION,
               buf_text(&inspection->values), has_keys ? buf_text(&keys) : "");
    buf_free(&keys);
}

bool schema_inspect_trigger(struct db *db, const struct entity *entity, size_t event,
                            struct trigger *trigger)
{
    const struct table *table = entity->table;
    bool has_old = event != 0;
    bool has_new = event != 2;
    *trigger = (struct trigger){.state = TRIGGER_MISSING};
    schema_name_trigger(trigger->name, entity->config->name, event);

    struct inspection inspection = {trigger, .table = table};
    write_action(&inspection, entity,
                 (const char *[]){has_old ? "OLD." : NULL, has_new ? "NEW." : NULL});
    buf_printf(&trigger->definition, "AFTER %s ON %s FOR EACH ROW\n  %s",
               !has_old  ? "INSERT"
               : has_new ? "UPDATE"
                         : "DELETE",
               table->sql_name, buf_text(&inspection.action));

    /* The query names the table too, or MariaDB would open every table. */
    struct db_value names[] = {{DB_TEXT, .text = span_of(entity->config->table)},
                               {DB_TEXT, .text = span_of(trigger->name)}};
    struct db_statement statement = {
        "SELECT action_statement, definer, CURRENT_USER() FROM information_schema.triggers "
        "WHERE event_object_schema = DATABASE() AND event_object_table = ? AND trigger_name = ?",
        names, COUNT_OF(names), take_trigger, .argument = &inspection};
    bool done =
        db_execute(db, &statement) &&
        (!inspection.definer.length || check_definer(db, trigger, buf_text(&inspection.definer)));
    bool exists = false;
    done = done && (trigger->state != TRIGGER_MISSING || find_by_name(db, trigger->name, &exists));
    if (exists)
        trigger->state = db_fault(db) == DB_DENIED ? TRIGGER_HIDDEN : TRIGGER_OUTDATED;
    buf_free(&inspection.values);
    buf_free(&inspection.action);
    buf_free(&inspection.definer);
    return done;
}

void schema_free_trigger(struct trigger *trigger)
{
    buf_free(&trigger->definition);
    buf_free(&trigger->found);
}

struct strays {
    const struct entities *entities;
    struct buf *names;
};

static bool is_on_table(struct span name, struct span ignores_case, const char *table)
{
    return span_equals(ignores_case, SPAN("0"))
               ? span_equals(name, span_of(table))
               : name.length == strlen(table) && !strncasecmp(name.data, table, name.length);
}

static void take_stray(const struct span *cells, void *argument)
{
    struct strays *strays = argument;
    struct span name = cells[0];
    span_take(&name, SPAN("shopcache_"));
    name.length -= MIN(name.length, strlen("_update"));
    const struct entity *entity = entities_find(strays->entities, name);
    if (!entity || entity_is_list(entity) ||
        !is_on_table(cells[1], cells[2], entity->config->table)) {
        buf_add(strays->names, cells[0]);
        buf_add(strays->names, SPAN("\0"));
    }
}

bool schema_list_strays(struct db *db, const struct entities *entities, struct buf *names)
{
    return db_execute(
        db, &(struct db_statement){
                "SELECT trigger_name, event_object_table, @@lower_case_table_names "
                "FROM information_schema.triggers WHERE trigger_schema = DATABASE() "
                "AND trigger_name LIKE 'shopcache\\_%' "
                "AND (action_statement IS NULL OR action_statement LIKE '%" CHANGES_TABLE "%')",
                .on_row = take_stray, .argument = &(struct strays){entities, names}});
}

bool schema_try_definer_privileges(struct db *db, const struct entity *entity)
{
    const struct table *table = entity->table;
    struct buf sql = {0};
    struct buf keys = {0};
    bool has_keys = record_add_keys(&keys, entity, "");
    buf_printf(&sql,
               "INSERT INTO " CHANGES_TABLE " (changed_at, entity, old_id, new_id%s) "
               "SELECT UTC_TIMESTAMP(), '', NULL, %s%s%s FROM %s WHERE FALSE",
               has_keys ? ", new_key" : "",
               table_is_numbered(table) ? table->key.columns[0]->sql_name : "NULL",
               has_keys ? ", " : "", buf_text(&keys), table->sql_name);
    buf_free(&keys);
    bool done = db_run(db, buf_text(&sql));
    buf_free(&sql);
    return done;
}
