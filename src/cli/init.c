#include "base/json.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/sensitive.h"
#include "config/settings.h"
#include "db/changes.h"
#include "db/hazards.h"
#include "db/select.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

static bool is_plain(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && !strchr("_-./:", *c))
            return false;
    return true;
}

static void add_setting(struct buf *out, const char *key, const char *value)
{
    if (value)
        buf_printf(out, is_plain(value) ? "%s = %s\n" : "%s = \"%s\"\n", key, value);
}

static void add_columns(struct buf *out, const struct table *table)
{
    struct buf list = {0};
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++) {
        const char *reason = strpbrk(column->name, "`\"\r\n") ? "this file cannot spell"
                             : table_is_in_key(table, column) ? NULL
                             : column->is_invisible           ? "is INVISIBLE"
                                                              : sensitive_column(column);
        if (reason) {
            buf_add(out, SPAN("# Left out: "));
            json_quote(out, span_of(column->name));
            buf_printf(out, ", which %s.\n", reason);
        } else {
            buf_printf(&list, "%s%s", list.length ? ", " : "",
                       is_plain(column->name) ? column->name : column->sql_name);
        }
    }
    buf_add(out, SPAN("# Anyone who can reach the route can read these.\n"));
    buf_printf(out, strpbrk(buf_text(&list), ";#") ? "columns = \"%s\"\n" : "columns = %s\n",
               buf_text(&list));
    buf_free(&list);
}

/* tb_shop_type becomes shop-type. A name that cannot be a route, or is taken, is made up. */
static void add_title(struct buf *out, struct buf *earlier, const char *table, size_t number)
{
    size_t prefix = !strncasecmp(table, "tb_", 3) ? 3 : !strncasecmp(table, "t_", 2) ? 2 : 0;
    char *name = span_copy(span_of(table + prefix));
    for (char *c = name; *c; c++)
        *c = *c == '_' ? '-' : (char)tolower((unsigned char)*c);
    struct buf title = {0};
    buf_printf(&title, "[entity %s]\n", name);
    if (config_check_name(span_of(name), &(struct error){0}) &&
        !strstr(buf_text(earlier), buf_text(&title)))
        buf_add(out, buf_span(&title));
    else
        buf_printf(out, "[entity table_%zu]\n", number);
    buf_free(&title);
    free(name);
}

static void take_key(const struct span *cells, void *argument)
{
    texts_add(&((struct entity_config *)argument)->key, cells[0]);
}

/* Describes the table. If its primary key will not do, the first unique integer column is tried. */
static bool describe(struct db *db, struct entity *entity, struct entity_config *config)
{
    struct db_statement find_key = {"SELECT column_name FROM information_schema.columns WHERE "
                                    "table_schema = DATABASE() AND table_name = ? "
                                    "AND column_key = 'UNI' AND data_type LIKE '%int' AND "
                                    "data_type NOT LIKE '%point' ORDER BY ordinal_position LIMIT 1",
                                    &(struct db_value){DB_TEXT, .text = span_of(config->table)}, 1,
                                    take_key, .argument = config};
    return describe_table(db, entity) ||
           (db_fault(db) == DB_OTHER && db_execute(db, &find_key) && describe_table(db, entity));
}

/* Appends each line of `lines` as a comment. */
static void comment_out(struct buf *out, struct span lines)
{
    while (lines.length) {
        struct span line = span_cut(&lines, '\n');
        buf_printf(out, "#%.*s\n", SPAN_FORMAT(line));
    }
}

static void add_section(struct buf *out, struct entity_config config, const struct table *table,
                        const struct engine *engine, size_t number)
{
    struct buf section = {0};
    config.names = NAMES_CAMEL;
    struct table *camel = table_new(&config, span_of(table->description), &(struct error){0});
    add_title(&section, out, config.table, number);
    add_setting(&section, "table", config.table);
    if (*engine->name)
        buf_printf(&section,
                   "# %s has no transactions, so this table gets no triggers until it is InnoDB.\n",
                   engine->name);
    add_setting(&section, "key", config.key.count ? config.key.items[0] : NULL);
    add_columns(&section, table);
    buf_add(&section, camel ? SPAN("#names = camel\n") : SPAN("names = column\n"));
    buf_add(&section, SPAN("#writable = off\n"));
    table_free(camel);

    buf_add(out, SPAN("\n"));
    if (sensitive_table(config.table, table)) {
        buf_add(out, SPAN("# This looks like a table of users, orders, credentials or settings. To "
                          "publish it, take\n# one # off each line below.\n"));
        comment_out(out, buf_span(&section));
    } else {
        buf_add(out, buf_span(&section));
    }
    buf_free(&section);
}

static bool add_entity(struct buf *out, struct db *db, char *table, size_t number)
{
    /* The table is first described with names = column, under which no two fields can clash. */
    struct entity_config config = {.table = table, .names = NAMES_COLUMN};
    struct entity entity = {.config = &config, .source = &entity};
    struct engine engine;
    bool done = describe(db, &entity, &config) && hazards_find_engine(db, table, &engine);
    if (done)
        add_section(out, config, entity.table, &engine, number);
    table_free(entity.table);
    texts_free(&config.key);
    return done;
}

/* Says so in the file, and to whoever has sent that elsewhere. */
static void leave_out(struct buf *out, const char *table, const char *reason)
{
    struct buf line = {0};
    buf_add(&line, SPAN(" Left out: table "));
    json_quote(&line, span_of(table));
    buf_printf(&line, ": %s", reason);
    buf_add(out, SPAN("\n"));
    comment_out(out, buf_span(&line));
    fprintf(stderr, "#%s\n", buf_text(&line));
    buf_free(&line);
}

/* A table of a kind that cannot be served is no failure. One that cannot be read is. */
static bool add_entities(struct buf *out, struct db *db, const struct invocation *invocation,
                         size_t *count)
{
    bool done = true;
    for (size_t i = 0; i < invocation->argument_count; i++) {
        char *table = invocation->arguments[i];
        if (*count == CONFIG_MAX_SECTIONS) {
            leave_out(out, table, "a file has room for no more entities");
        } else if (strcasecmp(table, CHANGES_TABLE) == 0) {
            leave_out(out, table, "it is shopcache's own");
        } else if (add_entity(out, db, table, i + 1)) {
            ++*count;
        } else if (db_fault(db) == DB_AWAY || db_fault(db) == DB_CROWDED) {
            log_error("%s", db_error(db));
            *count = 0;
            return false;
        } else {
            leave_out(out, table, db_error(db));
            done &= db_fault(db) == DB_OTHER;
        }
    }
    return done && *count;
}

static void add_backends(struct buf *out, const struct config *config)
{
    buf_add(out, SPAN("[server]\n"));
    add_setting(out, "listen", config->server.listen.text);
    add_setting(out, config->server.user ? "user" : "#user",
                config->server.user ? config->server.user : "shopcache");
    buf_add(out, SPAN("#token_file =\n\n[redis]\n"));
    if (config->redis.mode != MODE_STANDALONE)
        add_setting(out, "mode", config->redis.mode == MODE_CLUSTER ? "cluster" : "sentinel");
    add_setting(out, "address", config->redis.address.text);
    add_setting(out, "primary_name", config->redis.primary_name);
    add_setting(out, "tls_ca", config->redis.tls_ca);
    add_setting(out, "tls_name", config->redis.tls_name);
    add_setting(out, "user", config->redis.user);
    add_setting(out, "sentinel_user", config->redis.sentinel_user);
    if (config->redis.sentinel_user || config->redis.sentinel_password)
        buf_add(out, SPAN("#sentinel_password_file =\n"));
    add_setting(out, "prefix", config->redis.prefix);
    buf_printf(out, "database = %" PRId64 "\n#password_file =\n\n[mysql]\n",
               config->redis.database);
    add_setting(out, "address", config->mysql.address.text);
    if (config->mysql.tls != TLS_PREFERRED)
        add_setting(out, "tls", config->mysql.tls == TLS_OFF ? "off" : "required");
    add_setting(out, "tls_ca", config->mysql.tls_ca);
    add_setting(out, "user", config->mysql.user);
    add_setting(out, "database", config->mysql.database);
    add_setting(out, "is_primary", config->mysql.is_primary ? "on" : NULL);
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
    size_t count = 0;
    choose_prefix(invocation, config);
    add_backends(&out, config);
    bool done = add_entities(&out, db, invocation, &count);
    if (count)
        fputs(buf_text(&out), stdout);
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
    .details = "Columns that look like secrets or personal data are left out, tables of users are\n"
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
