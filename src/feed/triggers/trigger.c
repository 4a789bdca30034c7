#include "feed/triggers/trigger.h"

#include "feed/triggers/lapses.h"
#include "feed/triggers/record.h"
#include "feed/triggers/schema.h"

#include <mysqld_error.h>
#include <stdio.h>
#include <xxhash.h>

#define PREFIX "shopcache_"

/* One plain INSERT: INSERT ... SELECT would hold the table's AUTO_INCREMENT lock. */
#define INSERT "INSERT INTO " CHANGES_TABLE " (entity, body) VALUES ('%s', "

const char *trigger_suffix(enum trigger_event event)
{
    return (const char *[]){"insert", "update", "delete"}[event];
}

void trigger_name(char name[static TRIGGER_NAME_SIZE], const char *entity, const char *suffix)
{
    snprintf(name, TRIGGER_NAME_SIZE, PREFIX "%s_%s", entity, suffix);
}

struct span trigger_owner(struct span name)
{
    size_t suffix = strlen("_update");
    if (!span_take(&name, SPAN(PREFIX)))
        return SPAN("");
    if (span_take_end(&name, SPAN("_" TRIGGER_STAND_IN)))
        return name;
    return name.length > suffix && name.data[name.length - suffix] == '_'
               ? (struct span){name.data, name.length - suffix}
               : SPAN("");
}

/* `parts` are what the functions of record.h have appended. */
static void add_insert(struct buf *sql, const struct entity *entity, struct buf *parts)
{
    buf_printf(sql, INSERT, entity->config->name);
    if (parts->length)
        buf_printf(sql, "CONCAT(%s));\n", buf_text(parts) + strlen(", "));
    else
        buf_add(sql, SPAN("NULL);\n"));
}

/*
 * An update's comparisons name many columns. If one of those is dropped, the record is inserted
 * without the comparisons, so that the write costs no flush.
 */
static void write_comparing(struct buf *sql, const struct entity *entity, struct buf *parts,
                            struct span kept)
{
    struct buf shortcut = {0};
    record_add_shortcut(&shortcut, entity);
    buf_add(sql, SPAN("BEGIN\n    DECLARE EXIT HANDLER FOR " LAPSES_NO_COLUMN "\n      "));
    add_insert(sql, entity, parts);
    if (shortcut.length) {
        buf_printf(sql, "    IF %s THEN\n      ", buf_text(&shortcut));
        add_insert(sql, entity, parts);
    }
    buf_add(sql, shortcut.length ? SPAN("    ELSE ") : SPAN("    "));
    buf_add(parts, kept);
    add_insert(sql, entity, parts);
    buf_add(sql, shortcut.length ? SPAN("    END IF;\n  END;\n") : SPAN("  END;\n"));
    buf_free(&shortcut);
}

static void write_own(struct buf *sql, const struct entity *entity, enum trigger_event event)
{
    struct buf parts = {0};
    struct buf kept = {0};
    if (event != EVENT_INSERT)
        record_add_row(&parts, entity, SIDE_BEFORE);
    if (event != EVENT_DELETE)
        record_add_row(&parts, entity, SIDE_AFTER);
    if (event == EVENT_UPDATE)
        record_add_kept(&kept, entity);
    if (kept.length)
        write_comparing(sql, entity, &parts, buf_span(&kept));
    else
        add_insert(sql, entity, &parts);
    buf_free(&parts);
    buf_free(&kept);
}

/* InnoDB cascades an update if the bytes differ, whatever the collation says. */
static void write_cascade(struct buf *sql, const struct entity *entity,
                          const struct watched *parent, enum trigger_event event)
{
    struct buf parts = {0};
    for (size_t i = 0; event == EVENT_UPDATE && i < parent->column_names.count; i++) {
        column_quote(&parts, parent->column_names.items[i]);
        const char *name = buf_text(&parts);
        buf_printf(sql,
                   "%s OLD.%s <=> NEW.%s AND CAST(OLD.%s AS BINARY) <=> CAST(NEW.%s AS BINARY)",
                   i ? " AND" : "IF NOT (", name, name, name, name);
        buf_clear(&parts);
    }
    bool has_condition = sql->length;
    buf_add(sql, has_condition ? SPAN(" ) THEN\n    ") : SPAN(""));
    record_add_link(&parts, entity->table, &parent->link, event == EVENT_DELETE);
    add_insert(sql, entity, &parts);
    buf_add(sql, has_condition ? SPAN("  END IF;\n") : SPAN(""));
    buf_free(&parts);
}

/* `parent` is NULL for a trigger on the entity's own table. */
static void add(struct triggers *triggers, const struct entity *entity,
                const struct watched *parent, enum trigger_event event, bool is_mariadb)
{
    struct trigger trigger = {.table = parent ? parent->table : entity->config->table,
                              .event = event};
    struct buf statement = {0};
    char hash[sizeof "3fa85f"];
    if (parent) {
        write_cascade(&statement, entity, parent, event);
        uint64_t seed = XXH3_64bits_withSeed(parent->table, strlen(parent->table), event);
        snprintf(hash, sizeof hash, "%06" PRIx64,
                 XXH3_64bits_withSeed(statement.data, statement.length, seed) & 0xFFFFFF);
    } else {
        write_own(&statement, entity, event);
    }
    trigger_name(trigger.name, entity->config->name, parent ? hash : trigger_suffix(event));
    bool is_new = true;
    for (size_t i = 0; i < triggers->count; i++)
        is_new &= strcmp(triggers->items[i].name, trigger.name) != 0;
    if (is_new) {
        buf_add(&trigger.action, SPAN("BEGIN\n"));
        lapses_add_handler(&trigger.action, entity->config->name, is_mariadb);
        buf_printf(&trigger.action, "  %sEND", buf_text(&statement));
        triggers->items =
            must_have(reallocarray(triggers->items, triggers->count + 1, sizeof trigger));
        triggers->items[triggers->count++] = trigger;
    }
    buf_free(&statement);
}

void trigger_list_wanted(const struct entity *entity, const struct subject *subject,
                         bool is_mariadb, struct triggers *triggers)
{
    *triggers = (struct triggers){0};
    for (enum trigger_event event = EVENT_INSERT; event < EVENT_COUNT; event++)
        add(triggers, entity, NULL, event, is_mariadb);
    for (size_t i = 1; i < subject->count; i++) {
        const struct watched *parent = &subject->tables[i];
        if (!*parent->engine) /* with foreign_key_checks off, a parent may not exist yet */
            continue;
        if (parent->has_deletes)
            add(triggers, entity, parent, EVENT_DELETE, is_mariadb);
        if (parent->has_updates)
            add(triggers, entity, parent, EVENT_UPDATE, is_mariadb);
    }
}

void trigger_free_list(struct triggers *triggers)
{
    for (size_t i = 0; i < triggers->count; i++)
        buf_free(&triggers->items[i].action);
    free(triggers->items);
    *triggers = (struct triggers){0};
}

bool trigger_serves(struct span action, const struct entity *entity)
{
    char insert[sizeof INSERT + CONFIG_MAX_NAME];
    snprintf(insert, sizeof insert, INSERT, entity->config->name);
    return span_has(action, span_of(insert)) && record_covers(action, entity->table);
}

void trigger_add_create(struct buf *sql, const char *name, const struct trigger *trigger)
{
    buf_printf(sql, "CREATE TRIGGER `%s` AFTER %s ON ", name,
               (const char *[]){"INSERT", "UPDATE", "DELETE"}[trigger->event]);
    column_quote(sql, trigger->table);
    buf_printf(sql, " FOR EACH ROW %.*s", SPAN_FORMAT(buf_span(&trigger->action)));
}

void trigger_add_drop(struct buf *sql, const char *name)
{
    buf_add(sql, SPAN("DROP TRIGGER IF EXISTS "));
    column_quote(sql, name);
}

/* The CALL lacks its argument, so that it fails once the privilege has been checked. */
bool trigger_try_definer_privileges(struct db *db, const struct entity *entity)
{
    struct buf sql = {0};
    buf_printf(&sql, "SELECT * FROM %s WHERE FALSE", entity->table->sql_name);
    bool done = db_run(db, buf_text(&sql)) &&
                db_run(db, "INSERT INTO " CHANGES_TABLE
                           " (entity, body) SELECT '', '' FROM DUAL WHERE FALSE") &&
                db_run(db, "INSERT INTO " HEADS_TABLE " (name) SELECT '' FROM DUAL WHERE FALSE") &&
                (!db_is_mariadb(db) || db_run(db, "CALL " LAPSES_PROCEDURE) ||
                 db_error_code(db) == ER_SP_WRONG_NO_OF_ARGS);
    buf_free(&sql);
    return done;
}
