#include "base/finding.h"
#include "cache/lease.h"
#include "cache/rival.h"
#include "cli/check_lists.h"
#include "cli/cli.h"
#include "db/select.h"
#include "feed/choice.h"
#include "hmdp/cache/java_layout.h"
#include "hmdp/cli/check_java.h"
#include "server/account.h"

#include <errno.h>
#include <sys/stat.h>

/*
 * The socket's folder may not exist yet, since serve or systemd creates it. So a missing folder is
 * reported only if the socket is in a different one.
 */
static void check_response_cache(const struct config *config)
{
    const char *path = config->local.file;
    struct span folder = {path, (size_t)(strrchr(path, '/') + 1 - path)};
    struct span socket = span_of(config->server.listen.host);
    char *name = span_copy(folder);
    const char *outcome = config->local.is_file_auto ? "go on without" : "refuse";
    struct stat status;
    if (!(span_take(&socket, folder) && !span_has(socket, SPAN("/"))) && stat(name, &status))
        finding_report(WARNING, "serve would %s [local] file: %s: %s", outcome, name,
                       strerror(errno));
    else if (!lstat(path, &status) && !S_ISREG(status.st_mode))
        finding_report(WARNING, "serve would %s [local] file: %s is not a plain file", outcome,
                       path);
    else if (!stat(name, &status) && status.st_mode & S_IWOTH)
        finding_report(WARNING,
                       "any user can write to %s, so nginx's module may refuse [local] file; "
                       "give shopcache a folder of its own",
                       name);
    if (!config->local.size)
        finding_report(WARNING, "[local] file holds nothing while size is 0");
    free(name);
}

static void check_file(const struct invocation *invocation)
{
    const struct config *config = invocation->config;
    finding_report(OK, "%s", invocation->config_path);
    struct account account;
    struct error error;
    if (!account_find(&account, &config->server, &error))
        finding_report(WARNING, "serve would refuse to start: %s", error.text);
    if (config->local.file)
        check_response_cache(config);
    int64_t needed = config_keeper_connections(config) + 2 * config->server.workers;
    if (config->mysql.connections < needed)
        finding_report(WARNING,
                       "[mysql] connections is %" PRId64 ", but the node may open %" PRId64
                       "." ADVICE "Raise it to that number, or lower [server] workers.",
                       config->mysql.connections, needed);

    for (size_t i = 0; i < config->entity_count; i++) {
        const struct entity_config *entity = &config->entities[i];
        if (!config_owns_keys(entity))
            continue;
        if (entity->writable && !config->server.token)
            finding_report(WARNING, "%s: writes stay off until [server] has a token", entity->name);
        if (entity->readers == READERS_TOKEN && !config->server.token && !config->server.read_token)
            finding_report(WARNING,
                           "%s: nobody can read it until [server] has a read_token or a token",
                           entity->name);
        if (!entity->columns.count && entity->kind == KIND_ENTITY)
            finding_report(
                WARNING,
                "%s: columns = * also publishes any column that is added later; list them instead",
                entity->name);
        check_java_settings(entity);
        if (entity->lock_ttl <= config->mysql.timeout)
            finding_report(
                WARNING, "%s: a slow load will not be stored; raise lock_ttl above [mysql] timeout",
                entity->name);
    }
}

static bool check_redis(struct backends *backends, const struct config *config)
{
    const struct entity_config *first = config->entities;
    while (!config_owns_keys(first))
        first++;
    if (backends_try_redis(backends, first))
        return finding_report(OK, "Redis at %s", config->redis.address.text);
    return finding_report(
        FAILED,
        "%s" ADVICE "Is it running and writable, and are address, user and "
        "password in [redis] right%s?",
        backends->error.text,
        config->redis.mode == MODE_SENTINEL ? ", and sentinel_user and sentinel_password" : "");
}

static bool check_mysql(struct db *db, enum feed_kind *feed, struct primacy *primacy)
{
    const struct mysql_config *config = db_config(db);
    if (choice_read_server(db, feed, primacy))
        return finding_report(OK, "MySQL at %s, database %s", config->address.text,
                              config->database);
    return finding_report(
        FAILED,
        "MySQL at %s: %s" ADVICE
        "Is it running, and are address, user, password, database and tls in [mysql] right?",
        config->address.text, db_error(db));
}

/*
 * A node stays with one server, so any connection that a load balancer sent elsewhere would fail.
 */
static bool check_one_server(struct db *db, const struct primacy *first)
{
    for (int tries = 0; tries < 8; tries++) {
        struct primacy next = {0};
        db_disconnect(db);
        if (!primacy_read(db, FEED_AUTO, &next))
            return finding_report(FAILED, "MySQL: %s", db_error(db));
        if (next.server != first->server)
            return finding_report(FAILED, "[mysql] address leads to more than one server" ADVICE
                                          "Have it send every connection to the same one.");
    }
    return true;
}

static bool check_primacy(struct db *db, const struct primacy *primacy)
{
    if (!check_one_server(db, primacy))
        return false;
    if (primacy->bypass)
        return finding_report(FAILED, "%s", bypass_explain(primacy->bypass));
    if (primacy->replica)
        return finding_report(
            OK, "the server is a replica that logs its own updates; writes are refused");
    if (db_config(db)->is_primary)
        return finding_report(
            OK, "the server takes writes, and is_primary says that it is the primary");
    if (primacy->has_source)
        return finding_report(
            WARNING, "the server takes writes, but is also set up as a replica" ADVICE
                     "Unless the application writes to it, point [mysql] address at the primary.");
    if (primacy->is_hidden && !db_is_mariadb(db))
        return finding_report(WARNING, "the server takes writes, but may be a replica" ADVICE
                                       "Grant this user REPLICATION CLIENT, so that it can tell.");
    return finding_report(OK, "the server takes writes, and is not replicating");
}

static bool check_table(struct backends *backends, struct entity *entity)
{
    const char *name = entity->config->name;
    if (entity->config->is_bare_table)
        return select_try(backends->db, entity)
                   ? finding_report(OK, "%s: table %s, for queries", name, entity->table->sql_name)
                   : finding_report(FAILED, "%s: %s" ADVICE "Check from in the [query] on line %d.",
                                    name, db_error(backends->db), entity->config->line);
    if (!select_try(backends->db, entity))
        return db_fault(backends->db) == DB_OTHER && !db_error_code(backends->db)
                   ? finding_report(FAILED, "%s: %s", name, db_error(backends->db))
                   : finding_report(FAILED,
                                    "%s: %s" ADVICE
                                    "Check table%s in [entity %s], and that the user has "
                                    "SELECT on it.",
                                    name, db_error(backends->db),
                                    entity->config->where.sql ? " and where" : "", name);
    const struct table *table = entity->table;
    struct buf names = {0};
    struct buf key = {0};
    table_add_key(&key, table);
    size_t published = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        buf_printf(&names, "%s%s", i ? ", " : "", table->columns[i].name);
        published += table->columns[i].is_published;
    }
    if (table->missing)
        finding_report(FAILED, "%s: table %s has no column \"%s\"" ADVICE "Choose columns from: %s",
                       name, table->sql_name, table->missing, buf_text(&names));
    else
        finding_report(OK, "%s: table %s, key %s, %zu of %zu columns published", name,
                       table->sql_name, buf_text(&key), published, table->column_count);
    check_java_table(table, published);
    buf_free(&names);
    buf_free(&key);
    return !table->missing;
}

/* With no feed, the binlog's findings say what it lacks, and triggers are the other way out. */
static bool check_feed(struct db *db, const struct entities *entities, enum feed_kind feed,
                       const struct primacy *primacy)
{
    if (feed)
        return choice_ops(feed)->check(db, entities, primacy);
    finding_report(FAILED,
                   "there is no feed of changes, so nothing is cached." ADVICE
                   "Run \"shopcache migrate\" to make triggers, or fix what the binlog lacks:");
    binlog_feed.check(db, entities, primacy);
    return false;
}

static enum exit_status check(const struct invocation *invocation)
{
    check_file(invocation);
    if (invocation->options[OPTION_OFFLINE])
        return EXIT_DONE;
    bool is_healthy = check_redis(invocation->backends, invocation->config);
    struct error error;
    if (is_healthy && java_layout_check(invocation->config, &error) != LAYOUT_AGREES)
        is_healthy = finding_report(FAILED, "%s", error.text);
    struct db *db = invocation->backends->db;
    struct primacy primacy = {0};
    enum feed_kind feed = FEED_AUTO;
    bool has_mysql = check_mysql(db, &feed, &primacy);
    if (is_healthy && !rival_check(invocation->config, primacy.server, NULL, &error))
        is_healthy = finding_report(FAILED, "%s", error.text);
    is_healthy &= has_mysql && check_primacy(db, &primacy);
    for (size_t i = 0; has_mysql && i < invocation->entities->source_count; i++)
        is_healthy &= check_table(invocation->backends, &invocation->entities->items[i]);
    is_healthy &= has_mysql && check_lists(db, invocation->entities);
    is_healthy &= has_mysql && check_feed(db, invocation->entities, feed, &primacy);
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
