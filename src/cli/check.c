#include "base/clock.h"
#include "cache/layout.h"
#include "cache/lease.h"
#include "cli/cli.h"
#include "db/schema.h"
#include "db/select.h"
#include "db/signs.h"
#include "server/account.h"

#include <stdarg.h>
#include <stdio.h>

#define MIGRATE ".\n        Run \"shopcache migrate\"."

#define BACKLOG_PATIENCE SECOND
#define BACKLOG_PAUSE 50

enum finding {
    OK,
    WARNING,
    FAILED
};

/* Prints one finding. Returns false if it is a failure. */
static PRINTF_LIKE(2, 3) bool report(enum finding finding, const char *format, ...)
{
    static const char *const words[] = {"ok", "warning", "FAILED"};
    va_list arguments;
    va_start(arguments, format);
    printf("%-8s", words[finding]);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    return finding != FAILED;
}

static void check_file(const struct invocation *invocation)
{
    const struct config *config = invocation->config;
    report(OK, "%s", invocation->config_path);
    struct account account;
    struct error error;
    if (!account_find(&account, &config->server, &error))
        report(WARNING, "serve would refuse to start: %s", error.text);
    int64_t least = CONFIG_KEEPER_CONNECTIONS + 2 * config->server.workers;
    if (config->mysql.connections < least)
        report(WARNING, "[mysql] connections is too low; the node opens up to %" PRId64, least);
    for (size_t i = 0; i < config->entity_count; i++) {
        const struct entity_config *entity = &config->entities[i];
        if (entity->writable && !config->server.token)
            report(WARNING, "%s: writes stay off until [server] has a token", entity->name);
        if (entity->layout == LAYOUT_LOGICAL &&
            (entity->columns.count || entity->names != NAMES_CAMEL))
            report(WARNING,
                   "%s: Java will find only the published fields in these entries; it expects "
                   "columns = * and names = camel",
                   entity->name);
        if (entity->lock_ttl <= config->mysql.timeout)
            report(WARNING,
                   "%s: a slow load will not be stored; raise lock_ttl above [mysql] timeout",
                   entity->name);
    }
}

static bool check_redis(struct backends *backends, const struct config *config)
{
    if (backends_try_redis(backends, &config->entities[0]))
        return report(OK, "Redis at %s", config->redis.address.text);
    return report(FAILED,
                  "%s\n        Is it running and writable, and are address, user and "
                  "password in [redis] right?",
                  backends->error.text);
}

static bool check_mysql(struct backends *backends, const struct mysql_config *config)
{
    if (db_run(backends->db, "DO 0"))
        return report(OK, "MySQL at %s, database %s", config->address.text, config->database);
    return report(FAILED,
                  "MySQL at %s: %s\n        Is it running, and are address, user, password "
                  "and database in [mysql] right?",
                  config->address.text, db_error(backends->db));
}

static bool check_table(struct backends *backends, struct entity *entity)
{
    const char *name = entity->config->name;
    if (!select_try(backends->db, entity))
        return report(FAILED,
                      "%s: %s\n        Check table in [entity %s], and that the user has "
                      "SELECT on it.",
                      name, db_error(backends->db), name);
    const struct table *table = entity->table;
    struct buf names = {0};
    size_t published = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        buf_printf(&names, "%s%s", i ? ", " : "", table->columns[i].name);
        published += table->columns[i].is_published;
    }
    if (table->missing)
        report(FAILED, "%s: table %s has no column \"%s\"\n        Choose columns from: %s", name,
               table->sql_name, table->missing, buf_text(&names));
    else
        report(OK, "%s: table %s, key %s, %zu of %zu columns published", name, table->sql_name,
               table->key->sql_name, published, table->column_count);
    buf_free(&names);
    return !table->missing;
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
            return report(FAILED, "%s: %s", name, db_error(db));
        if (trigger.state != TRIGGER_MISSING) {
            worst = MIN(worst, trigger.state);
            present++;
        }
    }
    if (!has_table)
        return !present || report(FAILED,
                                  "%s: its triggers have no change table, so every write to the "
                                  "table fails" MIGRATE,
                                  name);
    if (worst == TRIGGER_ORPHANED)
        return report(
            FAILED, "%s: the triggers' definer is gone, so every write to the table fails" MIGRATE,
            name);
    if (worst == TRIGGER_OUTDATED)
        return report(FAILED, "%s: the triggers are for another table or key" MIGRATE, name);
    if (!present)
        return report(WARNING,
                      "%s: triggers are missing. Changes made by others show only when the entry "
                      "expires, or, if it has had triggers, every read goes to MySQL" MIGRATE,
                      name);
    if (present < SCHEMA_EVENTS)
        return report(WARNING, "%s: some triggers are missing, so every read goes to MySQL" MIGRATE,
                      name);
    if (worst == TRIGGER_HIDDEN)
        return report(WARNING,
                      "%s: the triggers exist, but this user may not see them. After each ALTER of "
                      "the table, reads go to MySQL until \"shopcache migrate\" has run.\n"
                      "        Grant TRIGGER on the table to avoid that.",
                      name);
    if (worst == TRIGGER_UNSURE)
        return report(
            WARNING, "%s: the triggers are there, but this user may not check their definer", name);
    return report(OK, "%s: triggers and their definer", name);
}

/* A backlog is rows that a running node would have stamped by `deadline`. */
static bool check_backlog(struct db *db, const struct entity *entity, int64_t deadline)
{
    const char *name = entity->config->name;
    struct pending page = {.entity = entity};
    bool is_read = changes_try_rights(db) &&
                   changes_poll(db, &(struct pending *){&page}, 1, &(bool){0}) &&
                   changes_keep_committed(db, &page);
    bool is_full = page.count == CHANGES_PAGE;
    while (is_read && page.count && clock_steady() < deadline) {
        clock_sleep(BACKLOG_PAUSE);
        is_read = changes_keep_committed(db, &page);
    }
    if (!is_read)
        return report(
            FAILED, "%s: %s\n        Grant SELECT, INSERT, UPDATE and DELETE on " CHANGES_TABLE ".",
            name, db_error(db));
    if (page.count)
        return report(WARNING, "%s: a backlog of %zu changes%s. It grows while no node runs", name,
                      page.count, is_full ? " or more" : "");
    return report(OK, "%s: no backlog of changes", name);
}

static bool check_strays(struct db *db, const struct entities *entities)
{
    struct buf drops = {0};
    size_t count = 0;
    bool is_listed = schema_list_drops(db, entities, &drops);
    for (size_t at = 0; at < drops.length; at += strlen(drops.data + at) + 1)
        if (++count > entities->count * SCHEMA_EVENTS)
            report(
                WARNING,
                "a trigger is for no entity of this file. Unless another node drains it, run: %s",
                drops.data + at);
    buf_free(&drops);
    return is_listed || report(FAILED, "the triggers: %s", db_error(db));
}

static bool check_feed(struct db *db, const struct entities *entities)
{
    int64_t format = 0;
    if (!schema_read_format(db, &format))
        return report(FAILED, "the change table: %s", db_error(db));
    bool has_table = format != SCHEMA_NO_TABLE;
    if (!format || format > SCHEMA_FORMAT)
        return report(FAILED, "table " CHANGES_TABLE " %s", SCHEMA_MISMATCH(format));
    if (format == SCHEMA_FORMAT)
        report(OK, "the change table, format %d", SCHEMA_FORMAT);
    else if (has_table)
        report(WARNING, "the change table has format 1. Every read goes to MySQL until a node with "
                        "the right to ALTER it has upgraded it" MIGRATE);
    else
        report(WARNING,
               "there is no change table. Writes are refused, changes made by others show only "
               "when the entry expires, and a Redis that restarts may bring old rows back" MIGRATE);
    if (has_table && entities->count > 1 && !db_is_mariadb(db))
        report(WARNING,
               "on this server, LOCK TABLES ... WRITE on one table with triggers also "
               "locks " CHANGES_TABLE ", and so holds up writes to the others, and the feed.\n"
               "        Use transactions instead, and mysqldump --skip-add-locks.");
    bool is_healthy = check_strays(db, entities);
    int64_t deadline = clock_steady() + BACKLOG_PATIENCE;
    for (const struct entity *entity = entities->items; entity < entities->items + entities->count;
         entity++) {
        if (entity->table)
            is_healthy &= check_triggers(db, entity, has_table);
        if (format == SCHEMA_FORMAT)
            is_healthy &= check_backlog(db, entity, deadline);
    }
    return is_healthy;
}

static enum exit_status check(const struct invocation *invocation)
{
    check_file(invocation);
    if (invocation->options[OPTION_OFFLINE])
        return EXIT_DONE;
    bool is_healthy = check_redis(invocation->backends, invocation->config);
    struct error error;
    if (is_healthy && layout_check(invocation->config, &error) != LAYOUT_AGREES)
        is_healthy = report(FAILED, "%s", error.text);
    bool has_mysql = check_mysql(invocation->backends, &invocation->config->mysql);
    uint64_t server = 0;
    has_mysql = has_mysql && (signs_read_server(invocation->backends->db, &server) ||
                              report(FAILED, "MySQL: %s", db_error(invocation->backends->db)));
    if (is_healthy && !lease_check(invocation->config, server, NULL, &error))
        is_healthy = report(FAILED, "%s", error.text);
    for (size_t i = 0; has_mysql && i < invocation->entities->count; i++)
        is_healthy &= check_table(invocation->backends, &invocation->entities->items[i]);
    is_healthy &= has_mysql && check_feed(invocation->backends->db, invocation->entities);
    return is_healthy ? EXIT_DONE : EXIT_FAILED;
}

const struct command check_command = {
    .name = "check",
    .usage = " [--offline]",
    .summary = "Check the configuration, then Redis, MySQL and each table",
    .details = "\n  --offline          check only the file\n",
    .options = 1U << OPTION_OFFLINE,
    .uses_backends = true,
    .run = check,
};
