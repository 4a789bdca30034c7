#include "base/json.h"
#include "base/log.h"
#include "cli/cli.h"
#include "config/settings.h"
#include "db/select.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

/* Column names, in snake case, that look like secrets. Short words match only when whole. */
#define SECRETS                                                                                         \
    "pass_?(word|wd|phrase|code|hash)|pwd|secret|token|credential|session|id_?card|credit_?card|"       \
    "(api|access|private|license|auth|encryption|signing|master|ssh)_?key|card_?(no|num)|"              \
    "(recovery|backup|verify|verification|reset|auth|sms)_?code|密码|密钥|口令|令牌|身份证|" \
    "验证码|"                                                                                        \
    "(^|_)(pass|pw|psw|pin|salt|hash|digest|otp|totp|mfa|jwt|ssn|cvv|cvc|iban)[0-9]*(_|$)"

static bool looks_secret(const char *name)
{
    struct buf snake = {0};
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        buf_printf(&snake, "%s%c", isupper(*c) && snake.length && islower(c[-1]) ? "_" : "",
                   strchr(" -.", *c) ? '_' : tolower(*c));
    regex_t secrets;
    if (regcomp(&secrets, SECRETS, REG_EXTENDED | REG_NOSUB))
        abort();
    bool is_secret = regexec(&secrets, buf_text(&snake), 0, NULL, 0) == 0;
    regfree(&secrets);
    buf_free(&snake);
    return is_secret;
}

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
        bool is_secret = column != table->key && looks_secret(column->name);
        if (is_secret || strpbrk(column->name, "`\"\r\n")) {
            buf_add(out, SPAN("# Left out: "));
            json_quote(out, span_of(column->name));
            buf_printf(out, ", which %s.\n",
                       is_secret ? "looks like a secret" : "this file cannot spell");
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
static void add_title(struct buf *out, const char *table, size_t number)
{
    struct span rest = span_of(table);
    if (!span_take(&rest, SPAN("tb_")))
        span_take(&rest, SPAN("t_"));
    char *name = span_copy(rest);
    for (char *c = name; *c; c++)
        *c = *c == '_' ? '-' : (char)tolower((unsigned char)*c);
    struct buf title = {0};
    buf_printf(&title, "\n[entity %s]\n", name);
    if (config_check_name(span_of(name), &(struct error){0}) &&
        !strstr(buf_text(out), buf_text(&title)))
        buf_add(out, buf_span(&title));
    else
        buf_printf(out, "\n[entity table_%zu]\n", number);
    buf_free(&title);
    free(name);
}

static void take_key(const struct span *cells, void *argument)
{
    ((struct entity_config *)argument)->key = span_copy(cells[0]);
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
    return select_description(db, entity) ||
           (db_fault(db) == DB_OTHER && db_execute(db, &find_key) &&
            select_description(db, entity));
}

static bool add_entity(struct buf *out, struct db *db, char *table, size_t number)
{
    /* The table is first described with names = column, under which no two fields can clash. */
    struct entity_config config = {.table = table, .names = NAMES_COLUMN};
    struct entity entity = {.config = &config};
    if (!describe(db, &entity, &config)) {
        free(config.key);
        return false;
    }
    const struct table *described = entity.table;
    config.names = NAMES_CAMEL;
    struct table *camel = table_new(&config, span_of(described->description), &(struct error){0});

    add_title(out, table, number);
    add_setting(out, "table", table);
    add_setting(out, "key", config.key);
    add_columns(out, described);
    buf_add(out, camel ? SPAN("#names = camel\n") : SPAN("names = column\n"));
    buf_add(out, SPAN("#writable = off\n"));
    table_free(camel);
    table_free(entity.table);
    free(config.key);
    return true;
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
    add_setting(out, "user", config->redis.user);
    add_setting(out, "prefix", config->redis.prefix);
    buf_printf(out, "database = %" PRId64 "\n#password_file =\n\n[mysql]\n",
               config->redis.database);
    add_setting(out, "address", config->mysql.address.text);
    add_setting(out, "tls_ca", config->mysql.tls_ca);
    add_setting(out, "user", config->mysql.user);
    add_setting(out, "database", config->mysql.database);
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
        is_shared |= strcmp(invocation->arguments[i], "tb_shop") == 0;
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
    bool done = true;
    choose_prefix(invocation, config);
    add_backends(&out, config);
    for (size_t i = 0; done && i < invocation->argument_count; i++)
        done = add_entity(&out, db, invocation->arguments[i], i + 1);
    if (done)
        fputs(buf_text(&out), stdout);
    else
        log_error("%s", db_error(db));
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
    .details =
        "Columns that look like secrets are left out, and no password is printed. MySQL is found\n"
        "through FILE, if one is given, these options, and SHOPCACHE_MYSQL_PASSWORD.\n\n"
        "  --address A        host:port or a socket (127.0.0.1:3306)\n"
        "  --user U           (shopcache)\n"
        "  --database D       (shopcache)\n",
    .options = 1U << OPTION_ADDRESS | 1U << OPTION_USER | 1U << OPTION_DATABASE,
    .takes_arguments = true,
    .loads_config = true,
    .run = init,
};
