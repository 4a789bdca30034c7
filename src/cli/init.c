#include "base/json.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/draft.h"
#include "cli/draft_links.h"
#include "cli/draft_print.h"
#include "config/settings.h"
#include "db/changes.h"
#include "db/stream.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Says so in the file, and to whoever has sent that elsewhere. */
static void tell(struct buf *out, struct span note)
{
    buf_add(out, SPAN("\n"));
    draft_print_comment(out, note);
    fprintf(stderr, "#%.*s\n", SPAN_FORMAT(note));
}

static void leave_out(struct buf *out, const char *table, const char *reason)
{
    struct buf line = {0};
    buf_add(&line, SPAN(" Left out: table "));
    json_quote(&line, span_of(table));
    buf_printf(&line, ": %s", reason);
    tell(out, buf_span(&line));
    buf_free(&line);
}

/*
 * A table of a kind that cannot be served is no failure. One that cannot be read is, and clears
 * `is_whole`. False if MySQL is away.
 */
static bool add_tables(struct buf *out, struct db *db, const struct invocation *invocation,
                       struct draft *draft, bool *is_whole)
{
    for (size_t i = 0; i < invocation->argument_count; i++) {
        char *table = invocation->arguments[i];
        if (draft->table_count == CONFIG_MAX_SECTIONS) {
            leave_out(out, table, "a file has room for no more entities");
        } else if (strcasecmp(table, CHANGES_TABLE) == 0) {
            leave_out(out, table, "it is shopcache's own");
        } else if (!draft_add_table(draft, db, table, i + 1)) {
            if (db_fault(db) == DB_AWAY || db_fault(db) == DB_CROWDED)
                return false;
            leave_out(out, table, db_error(db));
            *is_whole &= db_fault(db) == DB_OTHER;
        }
    }
    return true;
}

/* Prints `out` and then the tables' sections, unless there are none. */
static bool print_tables(struct buf *out, struct db *db, const struct invocation *invocation)
{
    struct draft *draft = NEW(struct draft, 1);
    int64_t ignores_case = 0;
    bool is_whole = true;
    bool is_read = db_number(db, "SELECT @@lower_case_table_names", NULL, &ignores_case) &&
                   add_tables(out, db, invocation, draft, &is_whole);
    if (!is_read)
        log_error("%s", db_error(db));
    bool has_tables = is_read && draft->table_count;
    if (has_tables) {
        if (!draft_links_add(draft, ignores_case))
            tell(out, SPAN(" Left out: some lists and lookups, and the relations to them: a file "
                           "has room for no more sections"));
        draft_print(out, draft);
        fputs(buf_text(out), stdout);
    }
    draft_free(draft);
    return has_tables && is_whole;
}

static void add_backends(struct buf *out, const struct config *config)
{
    buf_add(out, SPAN("[server]\n"));
    draft_print_setting(out, "listen", config->server.listen.text);
    draft_print_setting(out, config->server.user ? "user" : "#user",
                        config->server.user ? config->server.user : "shopcache");
    buf_add(out, SPAN("#token_file =\n\n[redis]\n"));
    if (config->redis.mode != MODE_STANDALONE)
        draft_print_setting(out, "mode",
                            config->redis.mode == MODE_CLUSTER ? "cluster" : "sentinel");
    draft_print_setting(out, "address", config->redis.address.text);
    draft_print_setting(out, "primary_name", config->redis.primary_name);
    draft_print_setting(out, "tls_ca", config->redis.tls_ca);
    draft_print_setting(out, "tls_name", config->redis.tls_name);
    draft_print_setting(out, "user", config->redis.user);
    draft_print_setting(out, "sentinel_user", config->redis.sentinel_user);
    if (config->redis.sentinel_user || config->redis.sentinel_password)
        buf_add(out, SPAN("#sentinel_password_file =\n"));
    draft_print_setting(out, "prefix", config->redis.prefix);
    buf_printf(out, "database = %" PRId64 "\n#password_file =\n\n[mysql]\n",
               config->redis.database);
    draft_print_setting(out, "address", config->mysql.address.text);
    if (config->mysql.tls != TLS_PREFERRED)
        draft_print_setting(out, "tls", config->mysql.tls == TLS_OFF ? "off" : "required");
    draft_print_setting(out, "tls_ca", config->mysql.tls_ca);
    draft_print_setting(out, "user", config->mysql.user);
    draft_print_setting(out, "database", config->mysql.database);
    draft_print_setting(out, "feed", config_has_binlog(&config->mysql) ? "binlog" : NULL);
    draft_print_setting(out, "is_primary", config->mysql.is_primary ? "on" : NULL);
    buf_add(out, SPAN("#password_file =\n"));
}

static bool take_options(const struct invocation *invocation, struct config *config,
                         struct error *error)
{
    static const char *const names[OPTION_COUNT] = {
        [OPTION_ADDRESS] = "address", [OPTION_USER] = "user", [OPTION_DATABASE] = "database"};
    for (size_t option = 0; option < OPTION_COUNT; option++) {
        const char *value = names[option] ? invocation->options[option] : NULL;
        for (const struct setting *setting = settings; value && setting->name; setting++)
            if (setting->section == SECTION_MYSQL && strcmp(setting->name, names[option]) == 0 &&
                !setting_store(setting, &config->mysql, span_of(value), error))
                return failure(error, "--%s: %s", setting->name, error->text);
    }
    return invocation->argument_count || failure(error, "name the tables to serve");
}

/* Only hm-dianping's Java expects keys with no prefix. Others get their database's name. */
static void choose_prefix(const struct invocation *invocation, struct config *config)
{
    bool is_shared = strcmp(config->mysql.database, "hmdp") == 0;
    for (size_t i = 0; i < invocation->argument_count; i++)
        is_shared |= strcasecmp(invocation->arguments[i], "tb_shop") == 0;
    if (is_shared || config->redis.prefix)
        return;
    struct buf prefix = {0};
    for (const char *c = config->mysql.database; *c && prefix.length + 4 < CONFIG_MAX_PREFIX; c++)
        buf_printf(&prefix, isalnum((unsigned char)*c) || *c == '_' || *c == '-' ? "%c" : "%02x",
                   (unsigned char)*c);
    buf_add(&prefix, SPAN(":"));
    config->redis.prefix = buf_text(&prefix);
}

static bool offers_binlog(struct db *db)
{
    unsigned faults = 0;
    return binlog_find_faults(db, false, &faults) && !faults &&
           stream_try(db, &(struct error){0}) == STREAM_OPEN;
}

static enum exit_status init(const struct invocation *invocation)
{
    struct error error;
    struct config *config =
        config_load(invocation->config_path ? invocation->config_path : "/dev/null", false, &error);
    if (!config || !take_options(invocation, config, &error)) {
        log_error("%s", error.text);
        config_free(config);
        return EXIT_USAGE;
    }

    db_library_start();
    struct db *db = db_new(&config->mysql);
    struct buf out = {0};
    choose_prefix(invocation, config);
    if (offers_binlog(db))
        config->mysql.feed = FEED_FROM_BINLOG;
    add_backends(&out, config);
    bool done = print_tables(&out, db, invocation);
    buf_free(&out);
    db_free(db);
    db_library_stop();
    config_free(config);
    return done ? EXIT_DONE : EXIT_FAILED;
}

const struct command init_command = {
    .name = "init",
    .usage = " TABLE... [--address A] [--user U] [--database D]",
    .summary = "Print a configuration that serves these tables",
    .details = "Foreign keys between them become lists and relations, and unique indexes lookups.\n"
               "Columns that look like secrets or personal data are left out, tables of users are\n"
               "commented out, and no password is printed. MySQL is found through FILE, if one is\n"
               "given, these options, and SHOPCACHE_MYSQL_PASSWORD.\n\n"
               "  --address A        host:port or a socket (127.0.0.1:3306)\n"
               "  --user U           (shopcache)\n"
               "  --database D       (shopcache)\n",
    .options = 1U << OPTION_ADDRESS | 1U << OPTION_USER | 1U << OPTION_DATABASE,
    .takes_arguments = true,
    .loads_config = true,
    .run = init,
};
