#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "db/schema.h"
#include "db/select.h"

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
                  " (DROP for --remove), and SELECT and "
                  "TRIGGER on each entity's table; grant them, or give \"migrate --print\" to "
                  "someone who has them");
    else if (db_fault(db) == DB_BUSY)
        log_error("a long transaction holds the table; run migrate again when it has ended");
    return false;
}

/* Runs or prints DDL. It waits briefly for its lock, since queries on the table queue behind it. */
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

static bool install_trigger(const struct migration *migration, const struct entity *entity,
                            size_t event)
{
    struct trigger trigger;
    bool done =
        schema_inspect_trigger(migration->db, entity, event, &trigger) || explain(migration->db);
    if (done && (migration->only_prints || trigger.state < TRIGGER_UNSURE)) {
        bool drops = migration->only_prints || trigger.state != TRIGGER_MISSING;
        done = (!drops || apply(migration, buf_text(&trigger.drop))) &&
               apply(migration, buf_text(&trigger.create));
        if (done && !migration->only_prints)
            printf("%s trigger %s\n", drops ? "replaced" : "created", trigger.name);
    }
    schema_free_trigger(&trigger);
    return done;
}

static bool install(const struct migration *migration, bool has_table, bool wants_triggers)
{
    struct entities *entities = migration->entities;
    for (size_t i = 0; wants_triggers && i < entities->count; i++)
        if (!select_description(migration->db, &entities->items[i]))
            return explain(migration->db);
    if ((!has_table || migration->only_prints) && !apply(migration, schema_create_table))
        return false;
    if (!has_table && !migration->only_prints)
        puts("created table " CHANGES_TABLE);
    for (size_t i = 0; wants_triggers && i < entities->count; i++) {
        /* A trigger whose definer lacks a right would make the application's writes fail. */
        if (!migration->only_prints &&
            !schema_try_definer_rights(migration->db, &entities->items[i]))
            return explain(migration->db);
        for (size_t event = 0; event < SCHEMA_EVENTS; event++)
            if (!install_trigger(migration, &entities->items[i], event))
                return false;
    }
    return true;
}

/* Drops the triggers, then the table: a trigger without it makes the application's writes fail. */
static bool remove_all(const struct migration *migration)
{
    struct buf drops = {0};
    bool done =
        schema_list_drops(migration->db, migration->entities, &drops) || explain(migration->db);
    for (size_t at = 0; done && at < drops.length; at += strlen(drops.data + at) + 1)
        done = apply(migration, drops.data + at);
    buf_free(&drops);
    return done && apply(migration, "DROP TABLE IF EXISTS " CHANGES_TABLE);
}

static bool run(const struct migration *migration, const struct invocation *invocation)
{
    int64_t format = 0;
    if (!schema_read_format(migration->db, &format))
        return explain(migration->db);
    if (format != SCHEMA_NO_TABLE && format != SCHEMA_FORMAT) {
        log_error("table " CHANGES_TABLE " %s; it is left as it is", SCHEMA_MISMATCH(format));
        return false;
    }
    if (migration->only_prints)
        puts("SET NAMES utf8mb4, lock_wait_timeout = 1;");
    bool removes = invocation->options[OPTION_REMOVE];
    if (!(removes ? remove_all(migration)
                  : install(migration, format == SCHEMA_FORMAT,
                            !invocation->options[OPTION_NO_TRIGGERS])))
        return false;
    if (!migration->only_prints)
        puts(removes ? "the triggers and the change table are gone" : "the database is up to date");
    return true;
}

static enum exit_status migrate(const struct invocation *invocation)
{
    if (invocation->options[OPTION_REMOVE] && invocation->options[OPTION_NO_TRIGGERS]) {
        log_error("--remove cannot leave the triggers: without the table, they make writes fail");
        return EXIT_USAGE;
    }
    struct migration migration = {invocation->backends->db, invocation->entities,
                                  invocation->options[OPTION_PRINT]};
    return run(&migration, invocation) ? EXIT_DONE : EXIT_FAILED;
}

const struct command migrate_command = {
    .name = "migrate",
    .usage = " [--print] [--no-triggers] [--remove]",
    .summary = "Create the change table and its triggers; safe to repeat",
    .details = "\n  --print            print the SQL instead of running it\n"
               "  --no-triggers      only the table: changes made by others then go unseen\n"
               "  --remove           drop the triggers, then the table\n",
    .options = 1U << OPTION_PRINT | 1U << OPTION_NO_TRIGGERS | 1U << OPTION_REMOVE,
    .uses_backends = true,
    .run = migrate,
};
