#include "config/settings.h"

#include "base/default_paths.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

const char *const section_names[] = {"server", "redis", "mysql",  "local",
                                     "entity", "list",  "lookup", "query"};

#define SERVER(name) 1U << SECTION_SERVER, #name, offsetof(struct server_config, name)
#define REDIS(name) 1U << SECTION_REDIS, #name, offsetof(struct redis_config, name)
#define MYSQL(name) 1U << SECTION_MYSQL, #name, offsetof(struct mysql_config, name)
#define LOCAL(name) 1U << SECTION_LOCAL, #name, offsetof(struct local_config, name)
#define IN_ENTITY_CONFIG(sections, name) (sections), #name, offsetof(struct entity_config, name)
#define ENTITY(name) IN_ENTITY_CONFIG(1U << SECTION_ENTITY, name)
#define LIST(name) IN_ENTITY_CONFIG(1U << SECTION_LIST, name)
#define LOOKUP(name) IN_ENTITY_CONFIG(1U << SECTION_LOOKUP, name)
#define QUERY(name) IN_ENTITY_CONFIG(1U << SECTION_QUERY, name)
#define ENTITY_OR_QUERY(name) IN_ENTITY_CONFIG(1U << SECTION_ENTITY | 1U << SECTION_QUERY, name)
#define LIST_OR_QUERY(name) IN_ENTITY_CONFIG(1U << SECTION_LIST | 1U << SECTION_QUERY, name)

const struct setting settings[] = {
    {SERVER(listen), SETTING_ADDRESS, .initial = DEFAULT_SOCKET},
    {SERVER(socket_mode), SETTING_MODE, .initial = "0660"},
    {SERVER(workers), SETTING_NUMBER, "auto", "1", "256", .zero = "auto"},
    {SERVER(user), .kind = SETTING_TEXT},
    {SERVER(token), .kind = SETTING_SECRET},
    {SERVER(read_token), .kind = SETTING_SECRET},
    {SERVER(errors), SETTING_CHOICE, "status", .words = {"status", "200"}},

    {REDIS(mode), SETTING_CHOICE, "standalone", .words = {"standalone", "sentinel", "cluster"}},
    {REDIS(address), SETTING_ADDRESSES, "127.0.0.1:6379", .port = 6379},
    {REDIS(primary_name), .kind = SETTING_TEXT},
    {REDIS(tls_ca), .kind = SETTING_FILE},
    {REDIS(tls_name), .kind = SETTING_TEXT},
    {REDIS(tls_cert), .kind = SETTING_FILE},
    {REDIS(tls_key), .kind = SETTING_FILE},
    {REDIS(user), .kind = SETTING_TEXT},
    {REDIS(password), .kind = SETTING_SECRET},
    {REDIS(sentinel_user), .kind = SETTING_TEXT},
    {REDIS(sentinel_password), .kind = SETTING_SECRET},
    {REDIS(database), SETTING_NUMBER, "0", "0", .most = "65535"},
    {REDIS(prefix), .kind = SETTING_PREFIX},
    {REDIS(timeout), SETTING_DURATION, "250ms", "1ms", .most = "1m"},

    {MYSQL(address), SETTING_ADDRESS, "127.0.0.1:3306", .port = 3306},
    {MYSQL(tls), SETTING_CHOICE, "preferred", .words = {"preferred", "required", "off"}},
    {MYSQL(tls_ca), .kind = SETTING_FILE},
    {MYSQL(user), SETTING_TEXT, .initial = "shopcache"},
    {MYSQL(password), .kind = SETTING_SECRET},
    {MYSQL(database), SETTING_TEXT, .initial = "shopcache"},
    {MYSQL(timeout), SETTING_DURATION, "3s", "1s", .most = "1m"},
    {MYSQL(connections), SETTING_NUMBER, "auto", "3", "4096", .zero = "auto"},
    {MYSQL(feed), SETTING_CHOICE, "auto", .words = {FEED_KIND_WORDS}},
    {MYSQL(max_lag), SETTING_DURATION, "5s", "100ms", .most = "1d"},
    {MYSQL(is_primary), SETTING_SWITCH, .initial = "off"},

    {LOCAL(size), SETTING_SIZE, "64M", "64K", "64G", .zero = "0"},
    {LOCAL(max_age), SETTING_DURATION, "auto", "1ms", "1h", .zero = "auto"},
    {LOCAL(file), SETTING_PATH, .initial = "auto"},

    {ENTITY(table), SETTING_TABLE, .required = true},
    {ENTITY(columns), SETTING_COLUMNS, .required = true},
    {ENTITY(key), .kind = SETTING_PARTS},
    {ENTITY(where), .kind = SETTING_WHERE},
    {ENTITY_OR_QUERY(relations), .kind = SETTING_RELATIONS},
    {1U << SECTION_LIST | 1U << SECTION_LOOKUP | ENTITY_OR_QUERY(include), .kind = SETTING_TEXT},
    {ENTITY_OR_QUERY(readers), SETTING_CHOICE, "anyone", .words = {"anyone", "token"}},
    {ENTITY_OR_QUERY(route), SETTING_SWITCH, .initial = "on"},
    {ENTITY_OR_QUERY(dialect), SETTING_CHOICE, .words = {"standard", "hm-dianping"}},
    {ENTITY_OR_QUERY(names), SETTING_CHOICE, "camel", .words = {"camel", "column"}},
    {ENTITY(writable), SETTING_SWITCH, .initial = "off"},
    {ENTITY_OR_QUERY(not_found), SETTING_TEXT, .initial = "not found"},
    {ENTITY(page_size), SETTING_NUMBER, "5", "1", .most = "100"},
    {ENTITY(layout), SETTING_CHOICE, "split", .words = {"split", "logical"}},
    {ENTITY(time_zone), .kind = SETTING_ZONE},
    {ENTITY_OR_QUERY(ttl), SETTING_DURATION, "30m", "1ms", .most = "30d"},
    {ENTITY(null_ttl), SETTING_DURATION, "2m", "1ms", .most = "30d"},
    {ENTITY_OR_QUERY(jitter), SETTING_PERCENT, "10%", "0%", .most = "100%"},
    {ENTITY_OR_QUERY(hot_ttl), SETTING_DURATION, "20s", "1ms", .most = "30d"},
    {ENTITY_OR_QUERY(refresh_ahead), SETTING_SWITCH, .initial = "on"},
    {ENTITY_OR_QUERY(renew_on_read), SETTING_SWITCH, .initial = "off"},
    {ENTITY_OR_QUERY(pin), .kind = SETTING_IDS},
    {ENTITY_OR_QUERY(hot_rate), SETTING_NUMBER, "100", "1", "10000000", .zero = "off"},
    {ENTITY_OR_QUERY(cool_after), SETTING_DURATION, "60s", "1ms", .most = "30d"},
    {ENTITY_OR_QUERY(audit_every), SETTING_DURATION, "10s", "10ms", "1d", .zero = "off"},
    {ENTITY_OR_QUERY(lock_ttl), SETTING_DURATION, "10s", "1ms", .most = "1h"},
    {ENTITY_OR_QUERY(lock_wait), SETTING_DURATION, "500ms", "0ms", .most = "1m"},
    {ENTITY_OR_QUERY(quota), SETTING_SIZE, "256M", "64K", .most = "64G"},

    {LIST(entity), SETTING_TEXT, .required = true},
    {LIST(by), .kind = SETTING_PARTS},
    {LIST(order), .kind = SETTING_ORDER},
    {LIST_OR_QUERY(limit), SETTING_NUMBER, "100", "1", .most = "1000"},
    {LIST_OR_QUERY(total), SETTING_SWITCH, .initial = "off"},
    {LIST(route), .kind = SETTING_SWITCH},
    {LIST(pin), .kind = SETTING_IDS},

    {LOOKUP(entity), SETTING_TEXT, .required = true},
    {LOOKUP(by), SETTING_PARTS, .required = true},
    {LOOKUP(route), .kind = SETTING_SWITCH},
    {LOOKUP(pin), .kind = SETTING_IDS},

    {QUERY(params), .kind = SETTING_PARAMS},
    {QUERY(from), .kind = SETTING_INPUTS},
    {1U << SECTION_QUERY, "sql", offsetof(struct entity_config, sql.text), .kind = SETTING_SQL},
    {1U << SECTION_QUERY, "order", offsetof(struct entity_config, order_text), .kind = SETTING_SQL},
    {QUERY(rows), SETTING_CHOICE, "many", .words = {"many", "one"}},
    {QUERY(clock), SETTING_DURATION, "1s", "1s", .most = "1d"},
    {0},
};

static_assert(COUNT_OF(settings) <= SETTINGS_MAX, "raise SETTINGS_MAX");

static bool store_quantity(const struct setting *setting, int64_t *field, struct span text,
                           struct error *error)
{
    static const struct {
        bool (*parse)(struct span, int64_t *);
        const char *name;
    } kinds[] = {
        [SETTING_NUMBER] = {span_to_id, "a whole number"},
        [SETTING_DURATION] = {value_duration, "a duration with its unit (ms, s, m, h or d)"},
        [SETTING_SIZE] = {value_size, "a size (K, M or G)"},
        [SETTING_PERCENT] = {value_percent, "a whole percentage"},
    };
    *field = 0;
    if (setting->zero && span_is_word(text, setting->zero))
        return true;
    bool (*parse)(struct span, int64_t *) = kinds[setting->kind].parse;
    assert(parse);
    int64_t least = 0;
    int64_t most = 0;
    if (parse(text, field) && parse(span_of(setting->least), &least) &&
        parse(span_of(setting->most), &most) && *field >= least && *field <= most)
        return true;
    return failure(error, "\"%.*s\" is not %s from %s to %s%s%s", SPAN_FORMAT(text),
                   kinds[setting->kind].name, setting->least, setting->most,
                   setting->zero ? ", or " : "", setting->zero ? setting->zero : "");
}

static bool store_switch(int64_t *field, struct span text, struct error *error)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *field = (int64_t)(i % 2);
        if (span_is_word(text, words[i]))
            return true;
    }
    return failure(error, "\"%.*s\" is not on or off", SPAN_FORMAT(text));
}

static bool store_choice(const struct setting *setting, int64_t *field, struct span text,
                         struct error *error)
{
    failure(error, "\"%.*s\" is not one of:", SPAN_FORMAT(text));
    for (*field = 0; setting->words[*field]; ++*field) {
        if (span_is_word(text, setting->words[*field]))
            return true;
        failure(error, "%s%s %s", error->text, *field ? "," : "", setting->words[*field]);
    }
    return false;
}

/* The error does not quote `text`: a URL given here by mistake may hold a password. */
static bool store_address(struct address *address, int port, struct span text, struct error *error)
{
    return value_address(text, port, address) ||
           failure(error, "expected host:port, or a socket's path of at most 107 bytes");
}

static bool store_addresses(struct addresses *list, int port, struct span text, struct error *error)
{
    snprintf(list->text, sizeof list->text, "%.*s", SPAN_FORMAT(text));
    list->count = 0;
    do {
        if (list->count == CONFIG_MAX_ADDRESSES)
            return failure(error, "there can be %d addresses at most", CONFIG_MAX_ADDRESSES);
        if (!store_address(&list->items[list->count++], port, span_trim(span_cut(&text, ',')),
                           error))
            return false;
    } while (text.length);
    return true;
}

static bool store_file(char **field, struct span text, struct error *error)
{
    *field = text.length ? span_copy(text) : NULL;
    return !*field || access(*field, R_OK) == 0 ||
           failure(error, "cannot read %s: %s", *field, strerror(errno));
}

static bool store_path(char **field, struct span text, struct error *error)
{
    *field = text.length && !span_is_word(text, "off") ? span_copy(text) : NULL;
    return !*field || span_is_word(text, "auto") ||
           (**field == '/' && text.data[text.length - 1] != '/') ||
           failure(error,
                   "\"%s\" is not the full path of a file, such as /run/shopcache/local, "
                   "or auto or off",
                   *field);
}

static bool store_prefix(char **field, struct span text, struct error *error)
{
    *field = span_copy(text);
    const char *brace = strpbrk(*field, "{}");
    if (brace && (*brace == '}' || brace[1] == '}' || !strchr(brace, '}')))
        return failure(error, "braces have to hold a hash tag, as in {app}:");
    return (text.length <= CONFIG_MAX_PREFIX && !strpbrk(*field, "*?[]\\")) ||
           failure(error, "it can have %d bytes at most, and none of * ? [ ] \\",
                   CONFIG_MAX_PREFIX);
}

static bool store_zone(char **field, struct span text, struct error *error)
{
    *field = text.length ? value_zone(text) : NULL;
    return *field || !text.length ||
           failure(error,
                   "\"%.*s\" is not a zone of this machine, such as Asia/Shanghai, or an offset, "
                   "such as +08:00",
                   SPAN_FORMAT(text));
}

static bool store_mode(int64_t *field, struct span text, struct error *error)
{
    struct span rest = text;
    struct span digits = span_take_any(&rest, "01234567");
    *field = 0;
    for (size_t i = 0; i < digits.length && *field <= 0777; i++)
        *field = *field * 8 + (digits.data[i] - '0');
    if (rest.length || digits.length < 3 || *field > 0777)
        return failure(error, "\"%.*s\" is not an octal mode such as 0660", SPAN_FORMAT(text));
    return true;
}

static bool store_columns(struct texts *names, struct span text, struct error *error)
{
    if (span_equals(text, SPAN("*")))
        return true;
    columns_parse(names, text);
    return names->count || failure(error, "list the columns to publish, with commas, or write *");
}

static bool store_parts(const struct setting *setting, struct texts *names, struct span text,
                        struct error *error)
{
    columns_parse(names, text);
    for (size_t i = 0; i < MIN(names->count, COLUMNS_MAX_PARTS); i++)
        for (size_t other = 0; other < i; other++)
            if (span_is_word(span_of(names->items[i]), names->items[other]))
                return failure(error, "the column %s is named twice", names->items[i]);
    if (names->count > COLUMNS_MAX_PARTS)
        return failure(error, "it can have %d columns at most", COLUMNS_MAX_PARTS);
    return names->count || !setting->required || failure(error, "it cannot be empty");
}

void *settings_section(struct config *config, size_t section)
{
    void *fixed[] = {&config->server, &config->redis, &config->mysql, &config->local};
    return section < SECTION_ENTITY ? fixed[section] : &config->entities[section - SECTION_ENTITY];
}

bool setting_store(const struct setting *setting, void *section, struct span text,
                   struct error *error)
{
    void *field = (char *)section + setting->offset;
    setting_free(setting, section);
    switch (setting->kind) {
    case SETTING_TEXT:
    case SETTING_SECRET:
        *(char **)field = text.length ? span_copy(text) : NULL;
        return text.length || !(setting->required || setting->initial) ||
               failure(error, "it cannot be empty");
    case SETTING_TABLE:
        *(char **)field = value_table(text);
        return **(char **)field || failure(error, "it cannot be empty");
    case SETTING_PATH:
        return store_path(field, text, error);
    case SETTING_PREFIX:
        return store_prefix(field, text, error);
    case SETTING_ZONE:
        return store_zone(field, text, error);
    case SETTING_CHOICE:
        return store_choice(setting, field, text, error);
    case SETTING_COLUMNS:
        return store_columns(field, text, error);
    case SETTING_PARTS:
        return store_parts(setting, field, text, error);
    case SETTING_ORDER:
        return columns_parse_order(field, text, error);
    case SETTING_RELATIONS:
        return calls_parse_relations(field, text, error);
    case SETTING_INPUTS:
        return calls_parse_inputs(field, text, error);
    case SETTING_PARAMS:
        return params_parse(field, text, error);
    case SETTING_SQL:
        ((struct sql_text *)field)->written = span_copy(text);
        return span_trim(text).length || failure(error, "it cannot be empty");
    case SETTING_WHERE:
        return where_parse(field, text, error);
    case SETTING_IDS:
        return idset_parse(field, text, error);
    case SETTING_ADDRESS:
        return store_address(field, setting->port, text, error);
    case SETTING_ADDRESSES:
        return store_addresses(field, setting->port, text, error);
    case SETTING_FILE:
        return store_file(field, text, error);
    case SETTING_SWITCH:
        return store_switch(field, text, error);
    case SETTING_MODE:
        return store_mode(field, text, error);
    default:
        return store_quantity(setting, field, text, error);
    }
}

void settings_store_defaults(void *section, enum section kind)
{
    for (const struct setting *setting = settings; setting->name; setting++) {
        struct error error;
        if (setting_is_in(setting, kind) && setting->initial &&
            !setting_store(setting, section, span_of(setting->initial), &error))
            abort();
    }
}

void setting_free(const struct setting *setting, void *section)
{
    void *field = (char *)section + setting->offset;
    if (setting->kind <= SETTING_ZONE) {
        free(*(char **)field);
        *(char **)field = NULL;
    } else if (setting->kind == SETTING_IDS) {
        idset_free(field);
    } else if (setting->kind == SETTING_COLUMNS || setting->kind == SETTING_PARTS) {
        texts_free(field);
    } else if (setting->kind == SETTING_ORDER) {
        texts_free(&((struct order *)field)->columns);
    } else if (setting->kind == SETTING_RELATIONS || setting->kind == SETTING_INPUTS) {
        calls_free(field);
    } else if (setting->kind == SETTING_PARAMS) {
        params_free(field);
    } else if (setting->kind == SETTING_SQL) {
        sql_free_text(field);
    } else if (setting->kind == SETTING_WHERE) {
        where_free(field);
    }
}
