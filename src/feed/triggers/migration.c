#include "feed/triggers/migration.h"

#include "base/clock.h"
#include "base/log.h"
#include "db/describe.h"
#include "feed/triggers/changes.h"
#include "feed/triggers/inspection.h"
#include "feed/triggers/lapses.h"
#include "feed/triggers/record.h"

#include <mysqld_error.h>
#include <stdio.h>

#define LOCK_TRIES 10

/*
 * A trigger keeps the sql_mode under which it was made. In a strict mode, text that cannot be
 * converted to UTF-8 would fail the application's write.
 */
#define SETTINGS "lock_wait_timeout = 1, sql_mode = 'NO_ENGINE_SUBSTITUTION'"

static bool explain(struct db *db)
{
    log_error("%s", db_error(db));
    if (db_error_code(db) == ER_BINLOG_CREATE_ROUTINE_NEED_SUPER)
        log_error("with the binary log on, creating a trigger takes SUPER or "
                  "log_bin_trust_function_creators = 1; give \"migrate --print\" to someone who "
                  "has that");
    else if (db_fault(db) == DB_DENIED || db_error_code(db) == ER_PROCACCESS_DENIED_ERROR)
        log_error("migrate needs CREATE and INSERT on " CHANGES_TABLE " and " HEADS_TABLE
                  " (ALTER and INDEX to upgrade them, DROP for --remove), SELECT and TRIGGER on "
                  "each entity's table and its parents, and on MariaDB CREATE ROUTINE and EXECUTE; "
                  "grant them, or give \"migrate --print\" to someone who has them");
    else if (db_fault(db) == DB_BUSY)
        log_error("a long transaction holds the table; run migrate again when it has ended");
    return false;
}

/*
 * Runs or prints a statement. Each try waits only a second for the table's metadata lock, because
 * the application's queries on the table queue behind a waiting DDL statement.
 */
static bool apply(const struct migration *migration, const char *sql)
{
    if (migration->only_prints) {
        printf(strstr(sql, ";\n") ? "DELIMITER ;;\n%s;;\nDELIMITER ;\n" : "%s;\n", sql);
        return true;
    }
    for (int tries = 1;; tries++) {
        if (db_run(migration->db, "SET " SETTINGS) && db_run(migration->db, sql))
            return true;
        if (db_fault(migration->db) != DB_BUSY || tries == LOCK_TRIES)
            return explain(migration->db);
        log_warning("an open transaction holds the table; trying again (%d of %d)", tries + 1,
                    LOCK_TRIES);
        clock_sleep(SECOND);
    }
}

static bool apply_and_free(const struct migration *migration, struct buf *sql)
{
    bool done = apply(migration, buf_text(sql));
    buf_free(sql);
    return done;
}

/* Prints what has been done, unless standard output is for the SQL. Returns true. */
static bool tell(const struct migration *migration, const char *deed, const char *object)
{
    if (!migration->only_prints)
        printf("%s %s\n", deed, object);
    return true;
}

static bool drop_trigger(const struct migration *migration, const char *name)
{
    struct buf sql = {0};
    trigger_add_drop(&sql, name);
    return apply_and_free(migration, &sql);
}

static bool create_trigger(const struct migration *migration, const char *name,
                           const struct trigger *trigger, bool drops)
{
    struct buf sql = {0};
    if (drops && !drop_trigger(migration, name))
        return false;
    trigger_add_create(&sql, name, trigger);
    return apply_and_free(migration, &sql);
}

/*
 * Replacing a trigger takes a DROP and a CREATE, and a write between the two would go unrecorded.
 * So a trigger that is on the right table is covered by a stand-in:
 *
 *   1. CREATE the stand-in     the old trigger and the stand-in both record changes
 *   2. DROP the old trigger    the stand-in records changes
 *   3. CREATE the new trigger  the stand-in and the new trigger both record changes
 *   4. DROP the stand-in
 *
 * A change that is recorded twice is only invalidated twice. If a run fails halfway and leaves the
 * stand-in, `check` reports it, and the next run drops it.
 */
static bool replace_trigger(const struct migration *migration, const struct entity *entity,
                            const struct trigger *trigger)
{
    char stand_in[TRIGGER_NAME_SIZE];
    trigger_name(stand_in, entity->config->name, TRIGGER_STAND_IN);
    bool drops = migration->only_prints || trigger->state != TRIGGER_MISSING;
    bool needs_one = trigger->differs || trigger->state == TRIGGER_HIDDEN ||
                     trigger->state == TRIGGER_UNVERIFIED;
    return (!needs_one || create_trigger(migration, stand_in, trigger, true)) &&
           create_trigger(migration, trigger->name, trigger, drops) &&
           (!needs_one || drop_trigger(migration, stand_in)) &&
           tell(migration, drops ? "replaced trigger" : "created trigger", trigger->name);
}

/*
 * Stores the entity's note. `triggers_for` is an SQL expression. Changes may have gone unrecorded
 * before, and a node whose user may not see triggers would not know, so this also flushes.
 */
static bool write_note(const struct migration *migration, const struct entity *entity,
                       const char *triggers_for, const char *tags, bool replaces)
{
    struct buf sql = {0};
    struct texts names = {(const char *[]){entity->config->name}, 1};
    replaces |= migration->only_prints;
    if (replaces)
        changes_add_flushes(&sql, &names);
    if (replaces && !apply_and_free(migration, &sql))
        return false;
    notes_add_write(&sql, entity->config->name, triggers_for, tags, replaces);
    return apply_and_free(migration, &sql);
}

static bool note_triggers(const struct migration *migration, const struct entity *entity,
                          const struct inspection *inspection, bool are_new)
{
    const struct note *note = &inspection->note;
    struct buf triggers_for = {0};
    struct buf tags = {0};
    inspection_add_creation_times(&triggers_for, &inspection->triggers);
    record_add_tags(&tags, entity);
    for (size_t i = EVENT_COUNT; i < inspection->triggers.count; i++)
        buf_printf(&tags, " %s", inspection->triggers.items[i].name);
    bool done =
        (!are_new && note->triggers_for == inspection->created &&
         span_equals(buf_span(&note->tags), buf_span(&tags))) ||
        write_note(migration, entity, buf_text(&triggers_for), buf_text(&tags), note->exists);
    buf_free(&triggers_for);
    buf_free(&tags);
    return done;
}

/*
 * Drops the entity's triggers that are among `visible` or in its note, except for the `wanted`
 * ones: a stand-in, or a trigger for a foreign key that is gone.
 */
static bool drop_unwanted(const struct migration *migration, const char *entity,
                          const struct note *note, const struct texts *visible,
                          const struct triggers *wanted)
{
    struct texts names = {0};
    notes_list_parent_triggers(note, &names);
    for (size_t i = 0; i < visible->count; i++)
        if (span_equals(trigger_owner(span_of(visible->items[i])), span_of(entity)))
            texts_add(&names, span_of(visible->items[i]));
    texts_keep_distinct(&names);
    bool done = true;
    for (size_t i = 0; done && i < names.count; i++) {
        bool is_wanted = false;
        for (size_t j = 0; j < wanted->count; j++)
            is_wanted |= strcmp(wanted->items[j].name, names.items[i]) == 0;
        done = is_wanted || drop_trigger(migration, names.items[i]);
    }
    texts_free(&names);
    return done;
}

static bool install_triggers(const struct migration *migration, const struct entity *entity,
                             const struct inspection *inspection, const struct texts *visible)
{
    bool are_new = false;
    /* A trigger whose definer lacks a privilege would make the application's writes fail. */
    if (!migration->only_prints && !trigger_try_definer_privileges(migration->db, entity))
        return explain(migration->db);
    for (size_t i = 0; i < inspection->triggers.count; i++) {
        const struct trigger *trigger = &inspection->triggers.items[i];
        if (!migration->only_prints && trigger->state >= TRIGGER_UNVERIFIED && !trigger->differs)
            continue;
        are_new = true;
        if (!replace_trigger(migration, entity, trigger))
            return false;
    }
    return drop_unwanted(migration, entity->config->name, &inspection->note, visible,
                         &inspection->triggers) &&
           note_triggers(migration, entity, inspection, are_new);
}

/* The triggers of a database that this user may see, as from inspection_list_all. */
struct visible {
    struct texts own, strays;
};

static bool list_visible(const struct migration *migration, struct visible *visible)
{
    *visible = (struct visible){0};
    return inspection_list_all(migration->db, migration->entities, &visible->own,
                               &visible->strays) ||
           explain(migration->db);
}

static void free_visible(struct visible *visible)
{
    texts_free(&visible->own);
    texts_free(&visible->strays);
}

/*
 * Drops the entity's triggers, unless they are strays, which belong to a namesake in another file.
 * It also goes by known names, so that a trigger which this user cannot see causes an error and is
 * not missed.
 */
static bool drop_triggers(const struct migration *migration, const char *entity,
                          const struct visible *visible)
{
    struct triggers dropped = {(struct trigger[EVENT_COUNT]){{.table = NULL}}, EVENT_COUNT};
    for (size_t i = 0; i < visible->strays.count; i++)
        if (span_equals(trigger_owner(span_of(visible->strays.items[i])), span_of(entity)))
            return true;
    for (enum trigger_event event = EVENT_INSERT; event < EVENT_COUNT; event++) {
        trigger_name(dropped.items[event].name, entity, trigger_suffix(event));
        if (!drop_trigger(migration, dropped.items[event].name))
            return false;
    }
    struct note note;
    bool done = (notes_read(migration->db, entity, &note) || explain(migration->db)) &&
                drop_unwanted(migration, entity, &note, &visible->own, &dropped);
    buf_free(&note.tags);
    return done;
}

/*
 * For --no-triggers. Existing triggers are kept, and nodes go on expecting them. They are dropped
 * only if the table has no transactions, where they do harm.
 */
static bool do_without_triggers(const struct migration *migration, const struct entity *entity,
                                const struct visible *visible)
{
    struct db *db = migration->db;
    const char *name = entity->config->name;
    bool has_any = false;
    struct engine engine = {0};
    struct note note;
    bool done = notes_read(db, name, &note) && inspection_has_triggers(db, entity, &has_any) &&
                (!has_any || hazards_find_engine(db, entity->config->table, &engine));
    buf_free(&note.tags);
    if (!done)
        return explain(db);
    if (has_any && !*engine.name)
        return true;
    if (has_any && !drop_triggers(migration, name, visible))
        return false;
    if (has_any && !migration->only_prints)
        printf("dropped the triggers of %s, because %s has no transactions\n", name, engine.name);
    return (note.exists && note.triggers_for == NOTES_NO_TRIGGERS && !migration->only_prints) ||
           write_note(migration, entity, "0", "", note.exists);
}

/* Applies statements that go through the whole change table, which can outlast [mysql] timeout. */
static bool apply_patiently(const struct migration *migration, const char *const *statements,
                            size_t count)
{
    struct mysql_config config = *db_config(migration->db);
    config.timeout = DAY;
    struct migration patient = {db_new(&config), .only_prints = migration->only_prints};
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = apply(&patient, statements[i]);
    db_free(patient.db);
    return done;
}

/* Applies `sql`, which makes something, unless the query `count` finds that. */
static bool create(const struct migration *migration, const char *count, const char *sql,
                   const char *what)
{
    int64_t found = 0;
    if (!migration->only_prints && !db_number(migration->db, count, NULL, &found))
        return explain(migration->db);
    return found || (apply(migration, sql) && tell(migration, "created", what));
}

#define COUNT_TABLE(name)                                                                          \
    "SELECT COUNT(*) FROM information_schema.tables "                                              \
    "WHERE table_schema = DATABASE() AND table_name = '" name "'"

static bool install_tables(const struct migration *migration, int64_t format, bool wants_triggers)
{
    struct buf head = {0};
    if (!create(migration, COUNT_TABLE(CHANGES_TABLE), schema_create_changes,
                "table " CHANGES_TABLE) ||
        !create(migration, COUNT_TABLE(HEADS_TABLE), schema_create_heads, "table " HEADS_TABLE) ||
        (wants_triggers && db_is_mariadb(migration->db) &&
         !create(migration, "SELECT COUNT(*)" LAPSES_FROM_PROCEDURE, lapses_create_procedure,
                 "procedure " LAPSES_PROCEDURE)) ||
        (format == 2 && !apply(migration, notes_copy_old)))
        return false;
    changes_add_head(&head);
    return apply_and_free(migration, &head) &&
           (format == SCHEMA_NO_TABLE || format == SCHEMA_FORMAT ||
            (apply_patiently(migration, &(const char *){schema_upgrade(format)}, 1) &&
             tell(migration, "upgraded table " CHANGES_TABLE, "to format 3")));
}

static bool has_column(struct db *db, const char *name, int64_t *count)
{
    return db_number(db,
                     "SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = "
                     "DATABASE() AND table_name = '" CHANGES_TABLE "' AND column_name = ?",
                     name, count) ||
           explain(db);
}

/*
 * A record of an old trigger has no body, so it flushes its entity. With the logical layout that is
 * not enough: a new row has to be loaded, and a flush does not know of it. So the pending
 * insertions are recorded again. INSERT ... SELECT would hold up the triggers.
 */
static bool record_old_insertions(const struct migration *migration, const struct entity *entity)
{
    const char *name = entity->config->name;
    struct buf sql = {0};
    buf_printf(&sql,
               "SELECT IFNULL(CONCAT('INSERT INTO " CHANGES_TABLE " (entity, body) VALUES ',\n"
               "    GROUP_CONCAT('(''%s'', '' #', new_id, ''')')), 'DO 0') INTO @shopcache\n"
               "  FROM (SELECT new_id FROM " CHANGES_TABLE
               " WHERE entity = '%s' AND old_id IS NULL\n"
               "    AND new_id IS NOT NULL AND done_at IS NULL AND IFNULL(position > 1e15, TRUE)\n"
               "    LIMIT 100000) pending",
               name, name);
    const char *statements[] = {"SET group_concat_max_len = 8000000", buf_text(&sql),
                                "PREPARE shopcache FROM @shopcache", "EXECUTE shopcache"};
    bool done = apply_patiently(migration, statements, COUNT_OF(statements));
    buf_free(&sql);
    return done;
}

/* Is it certain that no trigger of formats 1 and 2 is left? The user has to see all triggers. */
#define IS_OWN_GRANT "privilege_type = 'TRIGGER' AND REPLACE(grantee, '''', '') = CURRENT_USER()"
#define NO_OLD_TRIGGER_IS_LEFT                                                                     \
    "NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE trigger_schema = DATABASE()\n"    \
    "    AND action_statement LIKE '%" CHANGES_TABLE " (changed_at%')\n"                           \
    "  AND (EXISTS (SELECT 1 FROM information_schema.user_privileges WHERE " IS_OWN_GRANT ")\n"    \
    "    OR EXISTS (SELECT 1 FROM information_schema.schema_privileges WHERE " IS_OWN_GRANT "\n"   \
    "      AND DATABASE() LIKE table_schema))"

/*
 * Drops the columns of formats 1 and 2, unless another file's old triggers still need them. The
 * server decides, so that printed SQL is safe too. A warning means that it has skipped a table.
 */
static bool drop_old_columns(const struct migration *migration)
{
    int64_t has_old = 0;
    int64_t has_format_2 = 0;
    if (!has_column(migration->db, "old_id", &has_old) ||
        !has_column(migration->db, "old_key", &has_format_2))
        return false;
    if (!has_old)
        return true;
    for (size_t i = 0; i < migration->entities->source_count; i++) {
        const struct entity *entity = &migration->entities->items[i];
        if (config_is_always_hot(entity->config) && !record_old_insertions(migration, entity))
            return false;
    }
    struct buf choice = {0};
    buf_add(&choice, SPAN("SET @shopcache = IF(@shopcache AND NOT @@warning_count, '"));
    schema_add_drop_old_columns(&choice, has_format_2);
    buf_add(&choice, SPAN("', 'DO 0')"));
    const char *statements[] = {"SET @shopcache = " NO_OLD_TRIGGER_IS_LEFT, buf_text(&choice),
                                "PREPARE shopcache FROM @shopcache", "EXECUTE shopcache"};
    bool done = apply_patiently(migration, statements, COUNT_OF(statements)) &&
                has_column(migration->db, "old_id", &has_old);
    buf_free(&choice);
    return done && tell(migration, has_old ? "kept" : "dropped",
                        has_old ? "the old columns, which another file's triggers may still need; "
                                  "migrate drops them once none does, if it has TRIGGER on the "
                                  "whole database"
                                : "the old columns");
}

/* Can the inspected entity have triggers that miss nothing? If not, logs the reason. */
static bool takes_triggers(const struct entity *entity, struct inspection *inspection)
{
    const char *name = entity->config->name;
    if (*inspection->engine.name)
        log_error(
            "%s gets no triggers, because %s " HAZARDS_NO_TRANSACTIONS
            ". Run ALTER TABLE %s ENGINE = InnoDB, or do without them: \"migrate --no-triggers\"",
            name, inspection->engine.name, entity->table->sql_name);
    else if (inspection->hidden.length)
        log_error("%s gets no triggers, because this user may not see whether foreign keys cascade "
                  "into it. Grant SELECT on %s",
                  name, buf_text(&inspection->hidden));
    else if (inspection->foreign.length)
        log_error("%s gets no triggers, because a foreign key cascades into it from %s, which is "
                  "in another database. Set feed = binlog",
                  name, buf_text(&inspection->foreign));
    else
        return true;
    return false;
}

/*
 * Reports each list that does not fit its table. The triggers do not record such a list's columns.
 */
static bool check_lists(struct db *db, struct entities *entities)
{
    bool do_all_fit = true;
    for (struct entity *list = entities->items + entities->source_count;
         list < entities->items + entities->named_count; list++) {
        if ((list->source == list || list->source->table) && !list->table &&
            !describe_table(db, list)) {
            log_error("%s: %s", list->config->name, db_error(db));
            do_all_fit = false;
        }
    }
    return do_all_fit;
}

static bool begin(const struct migration *migration, int64_t *format)
{
    struct primacy primacy = {0};
    if (!primacy_read(migration->db, FEED_TRIGGERS, &primacy) ||
        !schema_read_format(migration->db, format))
        return explain(migration->db);
    if (primacy.bypass && !migration->only_prints) {
        log_error("%s", bypass_explain(primacy.bypass));
        return false;
    }
    if (!*format || *format > SCHEMA_FORMAT) {
        log_error("table " CHANGES_TABLE " %s; it is left as it is", SCHEMA_MISMATCH(*format));
        return false;
    }
    if (migration->only_prints)
        puts("SET NAMES utf8mb4, " SETTINGS ";");
    return true;
}

/*
 * Gives a source its triggers, and counts it in `*fit`, if it can have them. The tables are made
 * for the first that can. Returns false if the migration cannot go on.
 */
static bool install_source(const struct migration *migration, int64_t format, struct entity *entity,
                           const struct visible *visible, size_t *fit)
{
    struct db *db = migration->db;
    struct inspection inspection = {0};
    bool done = true;
    if (!describe_table(db, entity) || !inspection_make(db, entity, &inspection)) {
        explain(db);
        done = db_fault(db) != DB_DOWN;
    } else if (takes_triggers(entity, &inspection)) {
        inspection.note.exists |= format == 2; /* it may be about to be copied */
        done = ((*fit)++ || install_tables(migration, format, true)) &&
               install_triggers(migration, entity, &inspection, &visible->own);
    }
    inspection_free(&inspection);
    return done;
}

bool migration_install(const struct migration *migration, bool wants_triggers)
{
    struct entities *entities = migration->entities;
    struct visible visible = {0};
    int64_t format = 0;
    size_t fit = wants_triggers ? 0 : entities->source_count;
    bool done = begin(migration, &format) && list_visible(migration, &visible) &&
                (wants_triggers || install_tables(migration, format, false));
    for (size_t i = 0; done && i < entities->source_count; i++)
        done = wants_triggers
                   ? install_source(migration, format, &entities->items[i], &visible, &fit)
                   : do_without_triggers(migration, &entities->items[i], &visible);
    free_visible(&visible);
    return done && (!fit || drop_old_columns(migration)) && check_lists(migration->db, entities) &&
           fit == entities->source_count && tell(migration, "the database", "is up to date");
}

static bool leave_tables(const struct migration *migration, int64_t format,
                         const struct texts *users)
{
    for (size_t i = 0; format >= 2 && i < migration->entities->source_count; i++) {
        struct buf sql = {0};
        notes_add_removal(&sql, format, migration->entities->items[i].config->name);
        if (!apply_and_free(migration, &sql))
            return false;
    }
    struct buf list = {0};
    for (size_t i = 0; i < users->count; i++)
        buf_printf(&list, "%s%s", i ? ", " : "", users->items[i]);
    fprintf(migration->only_prints ? stderr : stdout,
            "%sthe change table stays, because it is also used by: %s\n"
            "%sif no other configuration file needs those, run \"migrate --remove --all\"\n",
            migration->only_prints ? "-- " : "this file's triggers are gone; ", buf_text(&list),
            migration->only_prints ? "-- " : "");
    buf_free(&list);
    return true;
}

static bool drop_tables(const struct migration *migration)
{
    int64_t has_procedure = migration->only_prints && db_is_mariadb(migration->db);
    if (!has_procedure &&
        !db_number(migration->db, "SELECT COUNT(*)" LAPSES_FROM_PROCEDURE, NULL, &has_procedure))
        return explain(migration->db);
    return apply(migration, "DROP TABLE IF EXISTS " CHANGES_TABLE ", " HEADS_TABLE) &&
           (!has_procedure || apply(migration, "DROP PROCEDURE IF EXISTS " LAPSES_PROCEDURE)) &&
           tell(migration, "the triggers and the change table", "are gone");
}

/*
 * The triggers go first, because a trigger of an old format fails without the change table. Another
 * file's use shows in stray triggers, and in the notes, which also reveal entities that have no
 * triggers or whose triggers this user cannot see.
 */
bool migration_remove(const struct migration *migration, bool takes_all)
{
    struct visible visible = {0};
    struct texts others = {0};
    int64_t format = 0;
    bool done =
        begin(migration, &format) && list_visible(migration, &visible) &&
        (format < 2 || notes_list_others(migration->db, format, migration->entities, &others) ||
         explain(migration->db));
    texts_keep_distinct(&others);
    for (size_t i = 0; done && i < migration->entities->source_count; i++)
        done = drop_triggers(migration, migration->entities->items[i].config->name, &visible);
    for (size_t i = 0; done && takes_all && i < visible.strays.count; i++)
        done = drop_trigger(migration, visible.strays.items[i]);
    for (size_t i = 0; done && takes_all && i < others.count; i++)
        done = drop_triggers(migration, others.items[i], &(struct visible){0});
    if (done && !takes_all && (others.count || visible.strays.count))
        done = leave_tables(migration, format, others.count ? &others : &visible.strays);
    else
        done = done && drop_tables(migration);
    free_visible(&visible);
    texts_free(&others);
    return done;
}
