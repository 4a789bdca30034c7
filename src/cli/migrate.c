#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "db/describe.h"
#include "db/hazards.h"
#include "db/primacy.h"
#include "db/record.h"
#include "db/schema.h"

#include <mysqld_error.h>
#include <stdio.h>

#define LOCK_TRIES 10

struct migration {
    struct db *db;
    struct entities *entities;
    bool only_prints;
};

static bool explain(struct db *db)
{
    log_error("%s", db_error(db));
    if (db_error_code(db) == ER_BINLOG_CREATE_ROUTINE_NEED_SUPER)
        log_error("with the binary log on, creating a trigger takes SUPER or "
                  "log_bin_trust_function_creators = 1; give \"migrate --print\" to someone who "
                  "has that");
    else if (db_fault(db) == DB_DENIED)
        log_error("migrate needs CREATE and INSERT on " CHANGES_TABLE
                  " (ALTER and INDEX to upgrade it, DROP for --remove), and SELECT and "
                  "TRIGGER on each entity's table; grant them, or give \"migrate --print\" to "
                  "someone who has them");
    else if (db_fault(db) == DB_BUSY)
        log_error("a long transaction holds the table; run migrate again when it has ended");
    return false;
}

/*
 * Runs or prints DDL. Each try waits only a second for the table's metadata lock, because the
 * application's queries on the table queue behind a waiting DDL statement.
 */
static bool apply(const struct migration *migration, const char *sql)
{
    if (migration->only_prints) {
        printf("%s;\n", sql);
        return true;
    }
    for (int tries = 1;; tries++) {
        if (db_run(migration->db, "SET lock_wait_timeout = 1") && db_run(migration->db, sql))
            return true;
        if (db_fault(migration->db) != DB_BUSY || tries == LOCK_TRIES)
            return explain(migration->db);
        log_warning("an open transaction holds the table; trying again (%d of %d)", tries + 1,
                    LOCK_TRIES);
        clock_sleep(SECOND);
    }
}

static bool drop_trigger(const struct migration *migration, const char *name)
{
    struct buf sql = {0};
    schema_add_drop(&sql, name);
    bool done = apply(migration, buf_text(&sql));
    buf_free(&sql);
    return done;
}

static bool create_trigger(const struct migration *migration, const char *name,
                           struct trigger *trigger, bool drops)
{
    struct buf sql = {0};
    buf_printf(&sql, "CREATE TRIGGER `%s` %s", name, buf_text(&trigger->definition));
    bool done = (!drops || drop_trigger(migration, name)) && apply(migration, buf_text(&sql));
    buf_free(&sql);
    return done;
}

/*
 * Replacing a trigger takes a DROP and a CREATE, and a write between the two would go unrecorded.
 * So a trigger that works, and only records the wrong `by` columns, is covered by a stand-in:
 *
 *   1. CREATE the stand-in     the old trigger and the stand-in both record changes
 *   2. DROP the old trigger    the stand-in records changes
 *   3. CREATE the new trigger  the stand-in and the new trigger both record changes
 *   4. DROP the stand-in
 *
 * A change that is recorded twice is only invalidated twice. A trigger that is missing or broken
 * gets no stand-in. If a run fails halfway and leaves the stand-in, `check` reports it.
 */
static bool replace_trigger(const struct migration *migration, const struct entity *entity,
                            struct trigger *trigger, bool drops)
{
    char stand_in[65];
    snprintf(stand_in, sizeof stand_in, "shopcache_%s_stand_in", entity->config->name);
    bool needs_one = trigger->has_other_lists;
    return (!needs_one || create_trigger(migration, stand_in, trigger, true)) &&
           create_trigger(migration, trigger->name, trigger, drops) &&
           (!needs_one || drop_trigger(migration, stand_in));
}

static bool install_trigger(const struct migration *migration, const struct entity *entity,
                            size_t event, bool *has_changed)
{
    struct trigger trigger;
    bool done =
        schema_inspect_trigger(migration->db, entity, event, &trigger) || explain(migration->db);
    if (done &&
        (migration->only_prints || trigger.state < TRIGGER_UNVERIFIED || trigger.has_other_lists)) {
        *has_changed = true;
        bool drops = migration->only_prints || trigger.state != TRIGGER_MISSING;
        done = replace_trigger(migration, entity, &trigger, drops);
        if (done && !migration->only_prints)
            printf("%s trigger %s\n", drops ? "replaced" : "created", trigger.name);
    }
    schema_free_trigger(&trigger);
    return done;
}

/*
 * Records in the entity's head which table has the triggers, by its creation time, for nodes whose
 * user may not see triggers. If the triggers are new, earlier changes may have gone unrecorded, so
 * the update also leaves a gap in the log, which makes the nodes flush the entity.
 */
static bool record_triggers(const struct migration *migration, const struct entity *entity,
                            bool has_triggers, bool are_new)
{
    struct db *db = migration->db;
    struct buf table = {0};
    struct buf sql = {0};
    struct buf tags = {0};
    if (has_triggers) {
        schema_add_creation_time(&table, entity);
        record_add_tags(&tags, entity);
    } else {
        buf_add(&table, SPAN("0"));
    }
    buf_printf(&sql, "SELECT %s", buf_text(&table));

    struct head head = {0};
    int64_t wanted = 0;
    bool done =
        migration->only_prints ||
        (db_number(db, buf_text(&sql), NULL, &wanted) && changes_read_head(db, entity, &head)) ||
        explain(db);
    if (done && !migration->only_prints && !head.exists) {
        buf_clear(&sql);
        changes_add_head(&sql, entity, buf_text(&table), buf_text(&tags), false);
        /* A keeper may be creating the head at the same moment, so read it again. */
        done = (db_run(db, buf_text(&sql)) && changes_read_head(db, entity, &head)) || explain(db);
        are_new = false;
    }
    if (done && (migration->only_prints || are_new || head.triggers_for != wanted)) {
        buf_clear(&sql);
        changes_add_head(&sql, entity, buf_text(&table), buf_text(&tags), true);
        if (migration->only_prints)
            printf("%s;\n", buf_text(&sql));
        else if (!db_run(db, buf_text(&sql)))
            log_warning("%s: nodes whose user lacks TRIGGER will not learn of this: %s",
                        entity->config->name, db_error(db));
    }
    buf_free(&table);
    buf_free(&tags);
    buf_free(&sql);
    return done;
}

static bool install_table(const struct migration *migration, int64_t format)
{
    if (format == SCHEMA_NO_TABLE || migration->only_prints) {
        if (!apply(migration, schema_create_table))
            return false;
        if (!migration->only_prints)
            puts("created table " CHANGES_TABLE);
    }
    if (format == SCHEMA_NO_TABLE || format == SCHEMA_FORMAT)
        return true;
    /* The ALTER rebuilds the table, which can take far longer than [mysql] timeout. */
    struct mysql_config patient = *db_config(migration->db);
    patient.timeout = DAY;
    struct migration upgrade = {db_new(&patient), .only_prints = migration->only_prints};
    bool done = apply(&upgrade, schema_upgrade_table);
    db_free(upgrade.db);
    if (done && !migration->only_prints)
        printf("upgraded table " CHANGES_TABLE " to format %d\n", SCHEMA_FORMAT);
    return done;
}

/* Can the entity's table have triggers? If not, logs the reason. */
static bool takes_triggers(struct db *db, struct entity *entity)
{
    const char *name = entity->config->name;
    struct engine engine;
    if (!describe_table(db, entity) || !hazards_find_engine(db, entity->config->table, &engine))
        return explain(db);
    if (*engine.name)
        log_error(
            "%s gets no triggers, because %s " HAZARDS_NO_TRANSACTIONS
            ". Run ALTER TABLE %s ENGINE = InnoDB, or do without them: \"migrate --no-triggers\"",
            name, engine.name, entity->table->sql_name);
    return !*engine.name;
}

static bool install_triggers(const struct migration *migration, const struct entity *entity)
{
    bool has_changed = false;
    /* A trigger whose definer lacks a privilege would make the application's writes fail. */
    if (!migration->only_prints && !schema_try_definer_privileges(migration->db, entity))
        return explain(migration->db);
    for (size_t event = 0; event < SCHEMA_EVENTS; event++)
        if (!install_trigger(migration, entity, event, &has_changed))
            return false;
    return record_triggers(migration, entity, true, has_changed);
}

/* Iterates over a buffer of NUL-terminated names. Pass NULL for the first; NULL means the end. */
static const char *name_after(const struct buf *names, const char *name)
{
    size_t at = name ? (size_t)(name - names->data) + strlen(name) + 1 : 0;
    return at < names->length ? names->data + at : NULL;
}

static bool is_listed(const struct buf *names, const char *wanted)
{
    for (const char *name = NULL; (name = name_after(names, name));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/*
 * Drops the entity's triggers, except those in `spared`. It uses their known names instead of
 * listing them, so that a trigger which this user cannot see causes an error and is not missed.
 */
static bool drop_triggers(const struct migration *migration, const char *entity,
                          const struct buf *spared)
{
    for (size_t event = 0; event < SCHEMA_EVENTS; event++) {
        char name[65];
        schema_name_trigger(name, entity, event);
        if (!is_listed(spared, name) && !drop_trigger(migration, name))
            return false;
    }
    return true;
}

/*
 * For --no-triggers. Existing triggers are kept, and nodes go on expecting them. They are dropped
 * only if the table has no transactions, where they do harm.
 */
static bool do_without_triggers(const struct migration *migration, const struct entity *entity)
{
    struct db *db = migration->db;
    bool has_any = false;
    struct engine engine = {0};
    if (!schema_has_triggers(db, entity, &has_any) ||
        (has_any && !hazards_find_engine(db, entity->config->table, &engine)))
        return explain(db);
    if (!*engine.name)
        return has_any || record_triggers(migration, entity, false, false);
    struct buf strays = {0};
    bool done = (schema_list_strays(db, migration->entities, &strays) || explain(db)) &&
                drop_triggers(migration, entity->config->name, &strays) &&
                record_triggers(migration, entity, false, false);
    if (done && !migration->only_prints)
        printf("dropped the triggers of %s, because %s has no transactions\n", entity->config->name,
               engine.name);
    buf_free(&strays);
    return done;
}

/*
 * Reports each list that does not fit its table. The triggers do not record such a list's columns.
 */
static bool check_lists(struct db *db, struct entities *entities)
{
    bool do_all_fit = true;
    for (struct entity *list = entities->items + entities->source_count;
         list < entities->items + entities->named_count; list++) {
        if (list->source->table && !list->table && !describe_table(db, list)) {
            log_error("%s: %s", list->config->name, db_error(db));
            do_all_fit = false;
        }
    }
    return do_all_fit;
}

/* If one table cannot have triggers, the other tables still get theirs. */
static bool install(const struct migration *migration, int64_t format, bool wants_triggers)
{
    struct entities *entities = migration->entities;
    size_t fit = 0;
    for (struct entity *entity = entities->items; entity < entities->items + entities->source_count;
         entity++) {
        if (wants_triggers && !takes_triggers(migration->db, entity)) {
            if (db_fault(migration->db) == DB_DOWN)
                return false;
        } else if (!(fit++ || install_table(migration, format)) ||
                   !(wants_triggers ? install_triggers : do_without_triggers)(migration, entity)) {
            return false;
        }
    }
    if (fit && wants_triggers && format != SCHEMA_FORMAT && db_is_mariadb(migration->db))
        puts(migration->only_prints ? "-- " HAZARDS_LOCK_TABLES : HAZARDS_LOCK_TABLES);
    bool is_whole = check_lists(migration->db, entities) && fit == entities->source_count;
    if (is_whole && !migration->only_prints)
        puts("the database is up to date");
    return is_whole;
}

static bool leave_table(const struct migration *migration, int64_t format, const struct buf *users)
{
    struct buf list = {0};
    for (const char *name = NULL; (name = name_after(users, name));)
        buf_printf(&list, "%s%s", list.length ? ", " : "", name);
    bool done = true;
    for (size_t i = 0; done && format == SCHEMA_FORMAT && i < migration->entities->source_count;
         i++) {
        struct buf sql = {0};
        changes_add_head(&sql, &migration->entities->items[i], CHANGES_REMOVED, "", true);
        done = apply(migration, buf_text(&sql));
        buf_free(&sql);
    }
    if (done)
        fprintf(migration->only_prints ? stderr : stdout,
                "%sthe change table stays, because it is also used by: %s\n"
                "%sif no other configuration file needs those, run \"migrate --remove --all\"\n",
                migration->only_prints ? "-- " : "this file's triggers are gone; ", buf_text(&list),
                migration->only_prints ? "-- " : "");
    buf_free(&list);
    return done;
}

/*
 * Drops the triggers before the change table, because a trigger without that table makes the
 * application's writes fail. The table stays if another configuration file uses it, unless
 * `takes_all`. Such use shows in stray triggers, and in the heads, which also reveal entities that
 * have no triggers or whose triggers this user cannot see.
 */
static bool uninstall(const struct migration *migration, int64_t format, bool takes_all)
{
    struct db *db = migration->db;
    struct buf strays = {0};
    struct buf others = {0};
    bool done =
        (schema_list_strays(db, migration->entities, &strays) &&
         (format != SCHEMA_FORMAT || changes_list_others(db, migration->entities, &others))) ||
        explain(db);
    for (size_t i = 0; i < migration->entities->source_count; i++)
        done =
            done && drop_triggers(migration, migration->entities->items[i].config->name, &strays);
    if (takes_all) {
        for (const char *name = NULL; (name = name_after(&others, name));)
            done = done && drop_triggers(migration, name, &strays);
        for (const char *name = NULL; (name = name_after(&strays, name));)
            done = done && drop_trigger(migration, name);
    }
    if (done && !takes_all && (others.length || strays.length))
        done = leave_table(migration, format, others.length ? &others : &strays);
    else if (done && (done = apply(migration, "DROP TABLE IF EXISTS " CHANGES_TABLE)) &&
             !migration->only_prints)
        puts("the triggers and the change table are gone");
    buf_free(&strays);
    buf_free(&others);
    return done;
}

static bool run(const struct migration *migration, const char *const *options)
{
    int64_t format = 0;
    struct primacy primacy = {0};
    if (!primacy_read(migration->db, &primacy) || !schema_read_format(migration->db, &format))
        return explain(migration->db);
    if ((primacy.bypass || primacy.replica) && !migration->only_prints) {
        log_error("%s", primacy.replica ? "the MySQL server is a replica; run this on its primary"
                                        : bypass_explain(primacy.bypass));
        return false;
    }
    if (!format || format > SCHEMA_FORMAT) {
        log_error("table " CHANGES_TABLE " %s; it is left as it is", SCHEMA_MISMATCH(format));
        return false;
    }
    if (migration->only_prints) /* a trigger keeps the sql_mode under which it was made */
        puts("SET NAMES utf8mb4, lock_wait_timeout = 1, sql_mode = "
             "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';");
    return options[OPTION_REMOVE] ? uninstall(migration, format, options[OPTION_ALL])
                                  : install(migration, format, !options[OPTION_NO_TRIGGERS]);
}

static enum exit_status migrate(const struct invocation *invocation)
{
    if (invocation->options[OPTION_REMOVE] && invocation->options[OPTION_NO_TRIGGERS]) {
        log_error("--remove cannot leave the triggers: without the table, they make writes fail");
        return EXIT_USAGE;
    }
    if (invocation->options[OPTION_ALL] && !invocation->options[OPTION_REMOVE]) {
        log_error("--all goes with --remove");
        return EXIT_USAGE;
    }
    if (config_has_binlog(&invocation->config->mysql) && !invocation->options[OPTION_REMOVE]) {
        printf("%swith feed = binlog there is nothing to create\n",
               invocation->options[OPTION_PRINT] ? "-- " : "");
        return EXIT_DONE;
    }
    struct migration migration = {invocation->backends->db, invocation->entities,
                                  invocation->options[OPTION_PRINT]};
    return run(&migration, invocation->options) ? EXIT_DONE : EXIT_FAILED;
}

const struct command migrate_command = {
    .name = "migrate",
    .usage = " [--print] [--no-triggers] [--remove [--all]]",
    .summary = "Create or upgrade the change table and its triggers; safe to repeat",
    .details =
        "\n  --print            print the SQL instead of running it\n"
        "  --no-triggers      only the table: changes made by others then go unseen\n"
        "  --remove           drop this file's triggers, then the table if nothing else uses it\n"
        "  --all              with --remove: other files' triggers too, and the table\n",
    .options =
        1U << OPTION_PRINT | 1U << OPTION_NO_TRIGGERS | 1U << OPTION_REMOVE | 1U << OPTION_ALL,
    .uses_backends = true,
    .run = migrate,
};
