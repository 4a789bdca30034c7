#include "config/config.h"

#include "base/default_paths.h"
#include "config/link.h"
#include "config/lists.h"
#include "config/queries.h"
#include "config/secrets.h"
#include "config/settings.h"
#include "hmdp/config/dialect.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <strings.h>

#define MAX_LINE 65536
#define AUTO_WORKERS_MOST 8
#define AUTO_LOADER_THREADS 4

/* Sections are numbered: the four fixed ones, then those that have a name. */
#define MAX_SECTIONS (SECTION_ENTITY + CONFIG_MAX_SECTIONS)
#define NO_SECTION SIZE_MAX

struct parser {
    struct config *config;
    int line;
    size_t section;
    int set_on[MAX_SECTIONS][SETTINGS_MAX];
    struct error *error;
    bool skips_bad_lines;
    /* A setting of a query, which is stored once no further line goes on with it. */
    struct {
        struct buf text; /* "key = value", with a newline for each line; empty if there is none */
        int line;
        size_t indent;
    } pending;
};

static enum section kind_of(const struct config *config, size_t section)
{
    return section < SECTION_ENTITY
               ? (enum section)section
               : (enum section)(SECTION_ENTITY + config->entities[section - SECTION_ENTITY].kind);
}

const char *config_kind_name(const struct entity_config *entity)
{
    return section_names[SECTION_ENTITY + entity->kind];
}

const struct entity_config *config_find(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->entity_count; i++)
        if (span_is_word(span_of(name), config->entities[i].name))
            return &config->entities[i];
    return NULL;
}

bool config_check_name(struct span name, struct error *error)
{
    static const char *const routes[] = {"admin", "api", "assets", "healthz", "metrics", "readyz"};
    struct span rest = name;
    span_take_any(&rest, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (!name.length || name.length > CONFIG_MAX_NAME || rest.length)
        return failure(error,
                       "an entity, list, lookup or query needs a name of up to %d letters, digits, "
                       "- or _, as in "
                       "[entity product]",
                       CONFIG_MAX_NAME);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (span_equals(name, span_of(routes[i])))
            return failure(error, "/%s is a route already; give the entity another name",
                           routes[i]);
    return true;
}

static bool open_entity(struct parser *parser, enum entity_kind kind, struct span name)
{
    struct config *config = parser->config;
    if (!config_check_name(name, parser->error))
        return false;
    for (const struct entity_config *other = config->entities;
         other < config->entities + config->entity_count; other++)
        if (span_equals(name, span_of(other->name)))
            return failure(parser->error, "[%s %s] is on line %d already%s",
                           config_kind_name(other), other->name, other->line,
                           other->kind == kind ? "" : ", and a name cannot be used twice");
    if (config->entity_count == CONFIG_MAX_SECTIONS)
        return failure(parser->error,
                       "there can be %d entities at most, with lists, lookups and queries",
                       CONFIG_MAX_SECTIONS);
    struct entity_config *entity = &config->entities[config->entity_count];
    *entity = (struct entity_config){.kind = kind,
                                     .line = parser->line,
                                     .route = LISTS_INHERITED,
                                     .redis = &config->redis,
                                     .mysql = &config->mysql};
    memcpy(entity->name, name.data, name.length);
    parser->section = SECTION_ENTITY + config->entity_count++;
    settings_store_defaults(entity, kind_of(config, parser->section));
    return true;
}

static bool is_comment(struct span text)
{
    return text.length && (text.data[0] == ';' || text.data[0] == '#');
}

static bool open_section(struct parser *parser, char *line)
{
    for (char *c = line; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    struct span after = span_of(strchr(line, '[') + 1);
    struct span title = span_trim(span_cut(&after, ']'));
    after = span_trim(after);
    if (!strchr(line, ']') || (after.length && !is_comment(after)))
        return failure(parser->error, "a section's title stands alone in brackets, as in [server]");
    for (parser->section = 0; parser->section < SECTION_ENTITY; parser->section++)
        if (span_equals(title, span_of(section_names[parser->section])))
            return true;
    for (enum entity_kind kind = KIND_ENTITY; kind <= KIND_QUERY; kind++) {
        struct span name = title;
        if (span_take(&name, span_of(section_names[SECTION_ENTITY + kind])) &&
            (!name.length || span_take_any(&name, " \t").length))
            return open_entity(parser, kind, value_unquote(name));
    }
    return failure(parser->error,
                   "unknown section [%.*s]; there are [server], [redis], [mysql], [local], "
                   "[entity NAME], [list NAME], [lookup NAME] and [query NAME]",
                   SPAN_FORMAT(title));
}

/* Refuses a line that is too long, is not UTF-8, or has a look-alike of a plain space. */
static bool check_line(const char *line, size_t length, struct error *error)
{
    struct span text = {line, length};
    if (length > MAX_LINE)
        return failure(error, "the line is longer than %d bytes", MAX_LINE);
    span_take(&text, SPAN("\uFEFF"));
    text = span_trim(text);
    if (memchr(text.data, '\r', text.length))
        return failure(error, "lines end in a bare carriage return; save with LF or CRLF");
    if (memchr(text.data, '\0', text.length) ||
        (!is_comment(text) && span_utf8_count(text) == SIZE_MAX))
        return failure(error, "this is not UTF-8 text; save the file as UTF-8");
    static const char *const blanks[] = {"\u00A0", "\u200B", "\u3000"};
    for (size_t i = 0; i < COUNT_OF(blanks) && !is_comment(text) && !strpbrk(line, "\"'"); i++)
        if (strstr(line, blanks[i]))
            return failure(error,
                           "the line has a no-break, zero-width or full-width space; use a plain "
                           "one, or quote the value if it is meant");
    return true;
}

static const struct setting *find_setting(struct parser *parser, const char *key, bool *from_file)
{
    struct buf known = {0};
    enum section section = kind_of(parser->config, parser->section);
    for (const struct setting *setting = settings; setting->name; setting++) {
        size_t length = strlen(setting->name);
        if (!setting_is_in(setting, section))
            continue;
        if (strncasecmp(key, setting->name, length) == 0) {
            *from_file = setting->kind == SETTING_SECRET && strcasecmp(key + length, "_file") == 0;
            if (*from_file || !key[length]) {
                buf_free(&known);
                return setting;
            }
        }
        buf_printf(&known, "%s%s", known.length ? ", " : "", setting->name);
    }
    /* Show only the key's first word: in "password hunter2:x", the second word is a secret. */
    failure(parser->error, "[%s] has no setting \"%.*s\"; it has %s", section_names[section],
            (int)MIN(strcspn(key, " \t"), 40), key, buf_text(&known));
    buf_free(&known);
    return NULL;
}

static bool has_quoted_parts(const struct setting *setting)
{
    return setting->kind >= SETTING_COLUMNS && setting->kind <= SETTING_IDS;
}

/* Refuses an unquoted value whose ; or # could be a comment, and one with a stray quote. */
static bool check_value(const struct setting *setting, const char *value, struct error *error)
{
    struct span text = span_of(value);
    if (value_unquote(text).length != text.length || setting->kind == SETTING_SQL)
        return true;
    if (is_comment(text) || strstr(value, " ;") || strstr(value, " #") || strstr(value, "\t;") ||
        strstr(value, "\t#"))
        return failure(error,
                       "put a comment on a line of its own, or quote the whole value if the ; "
                       "or # is part of it");
    if (!has_quoted_parts(setting) && (value[0] == '"' || value[0] == '\''))
        return failure(error, "the opening quote has no closing one at the end of the line");
    if (span_take(&text, SPAN("\u201C")) || span_take(&text, SPAN("\u2018")))
        return failure(error, "the value starts with a curly quote; use straight ones");
    return true;
}

/* Stores `order.NAME`, as the section would store its `order`. */
static bool store_sort(struct parser *parser, const char *name, const char *value)
{
    struct entity_config *entity = settings_section(parser->config, parser->section);
    struct sort *sort = sorts_add(&entity->sorts, name, parser->error);
    if (!sort)
        return false;
    struct span text = value_unquote(span_of(value));
    sort->sql = (struct sql_text){entity->kind == KIND_QUERY ? span_copy(text) : NULL,
                                  .line = parser->line};
    return ((text.length || failure(parser->error, "it cannot be empty")) &&
            (sort->sql.written || columns_parse_order(&sort->order, text, parser->error))) ||
           failure(parser->error, "order.%s: %s", name, parser->error->text);
}

static bool store_line(struct parser *parser, const char *key, const char *value)
{
    struct error *error = parser->error;
    if (parser->section == NO_SECTION)
        return failure(error, "a setting needs a section above it, such as [server]");
    enum section kind = kind_of(parser->config, parser->section);
    if ((kind == SECTION_LIST || kind == SECTION_QUERY) && !strncasecmp(key, "order.", 6))
        return store_sort(parser, key + strlen("order."), value);
    bool from_file = false;
    const struct setting *setting = find_setting(parser, key, &from_file);
    if (!setting)
        return false;
    int *set_on = &parser->set_on[parser->section][setting - settings];
    if (*set_on)
        return failure(error, "%s is set on line %d already", setting->name, *set_on);
    *set_on = parser->line;
    if ((from_file || setting->kind == SETTING_FILE) && secrets_is_path_replaced(setting))
        return true;

    void *section = settings_section(parser->config, parser->section);
    struct span text = value_unquote(span_of(value));
    /* In a list such as "a", "b" the first and the last quote are not a pair. */
    if (has_quoted_parts(setting) && text.data != value && memchr(text.data, value[0], text.length))
        text = span_of(value);

    if (!check_value(setting, value, error) ||
        !(from_file ? secrets_store_file(parser->config, setting, text, error)
                    : setting_store(setting, section, text, error)))
        return failure(error, "%s: %s", key, error->text);
    if (setting->kind == SETTING_SQL)
        ((struct sql_text *)((char *)section + setting->offset))->line = parser->line;
    return true;
}

/* Trims `text` in place. Newlines at its start stay, so that its lines can be counted. */
static char *trim(char *text)
{
    char *end = strchr(text, '\0');
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text + strspn(text, " \t\v\f\r");
}

static bool parse_setting(struct parser *parser, char *line)
{
    char *value = line;
    char *key = strsep(&value, "=:");
    if (value)
        return store_line(parser, trim(key), trim(value));
    return failure(parser->error, "expected \"key = value\", a [section] or a comment%s",
                   parser->pending.line ? ". To go on with a query's setting, indent the line"
                                        : "");
}

static bool store_pending(struct parser *parser)
{
    int line = parser->line;
    if (!parser->pending.text.length)
        return true;
    parser->line = parser->pending.line;
    bool is_stored = parse_setting(parser, buf_text(&parser->pending.text));
    buf_free(&parser->pending.text);
    parser->line = is_stored ? line : parser->line;
    return is_stored;
}

static size_t measure_indent(const char *line)
{
    size_t indent = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        indent = *line == ' ' ? indent + 1 : roundup(indent + 1, (size_t)8);
    return indent;
}

/* Is it the start of a query's setting? No line of SQL would start so, but in a condition. */
static bool starts_setting(const char *line)
{
    struct span rest = span_of(line);
    struct span key = span_trim(span_take_until(&rest, ".="));
    for (const struct setting *setting = settings; rest.length && setting->name; setting++)
        if (setting_is_in(setting, SECTION_QUERY) && span_is_word(key, setting->name))
            return true;
    return false;
}

/* A line that is indented more than the pending key goes on with it. */
static bool goes_on(const struct parser *parser, const char *line, size_t indent)
{
    return parser->pending.text.length && indent > parser->pending.indent &&
           (!strncasecmp(parser->pending.text.data, "sql", 3) ||
            (*line != '[' && !starts_setting(line)));
}

static bool parse_line(struct parser *parser, char *line)
{
    line = strncmp(line, "\uFEFF", 3) == 0 ? line + 3 : line;
    size_t indent = measure_indent(line);
    line = trim(line);
    line += strspn(line, "\n");
    bool is_blank = !*line || is_comment(span_of(line));
    if (is_blank || goes_on(parser, line, indent)) {
        if (parser->pending.text.length)
            buf_printf(&parser->pending.text, "\n%s", is_blank ? "" : line);
        return is_blank || parser->pending.text.length <= MAX_LINE ||
               failure(parser->error, "the setting is longer than %d bytes", MAX_LINE);
    }
    if (!store_pending(parser) && !parser->skips_bad_lines)
        return false;
    if (*line == '[') {
        parser->pending.line = 0;
        if (!open_section(parser, line))
            parser->section = NO_SECTION;
        return parser->section != NO_SECTION;
    }
    if (parser->section == NO_SECTION || kind_of(parser->config, parser->section) != SECTION_QUERY)
        return parse_setting(parser, line);
    buf_add(&parser->pending.text, span_of(line));
    parser->pending.line = parser->line;
    parser->pending.indent = indent;
    return true;
}

static bool parse_file(struct parser *parser, FILE *file)
{
    char line[MAX_LINE + 2];
    for (int c = 0; c != EOF;) {
        size_t length = 0;
        while (length <= MAX_LINE && (!length || c != '\n') && (c = getc(file)) != EOF)
            line[length++] = (char)c;
        line[length] = '\0';
        if (ferror(file))
            return failure(parser->error, "%s", strerror(errno));
        parser->line++;
        if (!(check_line(line, length, parser->error) && parse_line(parser, line)) &&
            !parser->skips_bad_lines)
            return false;
    }
    return store_pending(parser) || parser->skips_bad_lines;
}

static bool is_set(const struct parser *parser, size_t section, const char *name)
{
    for (const struct setting *setting = settings; setting->name; setting++)
        if (parser->set_on[section][setting - settings] && strcmp(setting->name, name) == 0)
            return true;
    return false;
}

static bool check_entities(struct parser *parser)
{
    struct config *config = parser->config;
    for (size_t i = 0; i < config->entity_count; i++) {
        struct entity_config *entity = &config->entities[i];
        size_t section = SECTION_ENTITY + i;
        parser->line = entity->line;
        for (const struct setting *setting = settings; setting->name; setting++)
            if (setting->required && setting_is_in(setting, kind_of(config, section)) &&
                !parser->set_on[section][setting - settings])
                return failure(parser->error, "[%s %s] needs \"%s = ...\"",
                               config_kind_name(entity), entity->name, setting->name);
        if (entity->kind == KIND_QUERY) {
            if (!queries_settle(entity, is_set(parser, section, "rows"), parser->error))
                return false;
        } else if (!dialect_settle(config, entity, is_set(parser, section, "dialect"),
                                   is_set(parser, section, "layout"), parser->error))
            return false;
    }
    if (!link_sections(config, &parser->line, parser->error))
        return false;
    dialect_add_lists(config);
    return true;
}

static bool check_redis(const struct redis_config *redis, struct error *error)
{
    if (redis->mode == MODE_STANDALONE && redis->address.count > 1)
        return failure(error,
                       "[redis] has several addresses, which takes mode = sentinel or cluster");
    if ((redis->mode == MODE_SENTINEL) != (redis->primary_name != NULL))
        return failure(error, "[redis] mode = sentinel and primary_name go together");
    if (redis->mode == MODE_CLUSTER && redis->database)
        return failure(error, "[redis] database has to be 0 in a cluster; use prefix instead");
    if (redis->mode == MODE_CLUSTER && redis->prefix && strchr(redis->prefix, '{'))
        return failure(error, "[redis] prefix cannot have a hash tag in a cluster; the id is one. "
                              "For a cluster behind one address, set mode = standalone");
    if (redis->mode != MODE_SENTINEL && (redis->sentinel_user || redis->sentinel_password))
        return failure(error, "[redis] sentinel_user and sentinel_password take mode = sentinel");
    if ((redis->tls_name || redis->tls_cert) && !redis->tls_ca)
        return failure(error, "[redis] %s takes tls_ca, which turns TLS on",
                       redis->tls_name ? "tls_name" : "tls_cert");
    if (redis->tls_key && !redis->tls_cert)
        return failure(error, "[redis] tls_key takes tls_cert, the certificate whose key it is");
#ifndef HAVE_REDIS_TLS
    if (redis->tls_ca)
        return failure(
            error, "[redis] tls_ca: this build cannot reach Redis over TLS, because its hiredis "
                   "has no hiredis_ssl. Build with one that has, or use a local TLS proxy");
#endif
    return true;
}

static bool check_mysql(const struct mysql_config *mysql, struct error *error)
{
    return !mysql->tls_ca || mysql->tls != TLS_OFF ||
           failure(error, "[mysql] has tls = off and a tls_ca; take one out");
}

static bool settle_counts(struct config *config, struct error *error)
{
    int64_t *workers = &config->server.workers;
    int64_t *connections = &config->mysql.connections;
    int64_t keeper = config_keeper_connections(config);
    if (!*workers) {
        cpu_set_t cpus;
        *workers = sched_getaffinity(0, sizeof cpus, &cpus) ? AUTO_WORKERS_MOST : CPU_COUNT(&cpus);
        *workers = MIN(*workers, AUTO_WORKERS_MOST);
        if (*connections)
            *workers = MAX(MIN(*workers, (*connections - keeper) / 2), 1);
    }
    if (!*connections)
        *connections = keeper + *workers * (1 + AUTO_LOADER_THREADS);
    /* What feed = auto or triggers adds to these two comes on top, if the setting has no room. */
    keeper = config->mysql.feed == FEED_BINLOG ? keeper : 2;
    if (*connections < keeper + 2 * *workers)
        return failure(error,
                       "[mysql] connections is %" PRId64 ", but %" PRId64 " worker%s %" PRId64
                       " at least: two each, and the keeper's %" PRId64,
                       *connections, *workers, *workers == 1 ? " needs" : "s need",
                       keeper + 2 * *workers, keeper);
    return true;
}

/* nginx's module finds the response cache by itself only beside certain sockets. */
static void settle_file(struct local_config *local, const struct address *listen)
{
    if (!local->file || !span_is_word(span_of(local->file), "auto"))
        return;
    free(local->file);
    local->file = NULL;
    local->is_file_auto = local->size && default_paths_has_responses(listen->host);
    if (!local->is_file_auto)
        return;
    struct buf path = {0};
    buf_printf(&path, "%s" DEFAULT_RESPONSE_SUFFIX, listen->host);
    local->file = buf_text(&path);
}

size_t config_loader_threads(const struct config *config)
{
    int64_t shared = config->mysql.connections - config_keeper_connections(config);
    return (size_t)MAX(shared / config->server.workers - 1, 1);
}

/* Opens the file, and gives the parser a default configuration. NULL if it cannot be opened. */
static FILE *begin(struct parser *parser, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        failure(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    parser->config = NEW(struct config, 1);
    parser->section = NO_SECTION;
    parser->error = error;
    for (enum section section = 0; section < SECTION_ENTITY; section++)
        settings_store_defaults(settings_section(parser->config, section), section);
    return file;
}

bool config_read_listen(const char *path, struct address *listen, struct error *error)
{
    struct parser parser = {.skips_bad_lines = true};
    FILE *file = begin(&parser, path, error);
    if (!file)
        return false;
    bool is_read =
        (parse_file(&parser, file) || failure(error, "%s: %s", path, error->text)) &&
        secrets_store_variable(parser.config, secrets_find(SECTION_SERVER, "listen"), error);
    *listen = parser.config->server.listen;
    fclose(file);
    buf_free(&parser.pending.text);
    config_free(parser.config);
    return is_read;
}

/* Puts the path, and the line if there is one, in front of the error. Returns false. */
static bool blame_file(const struct parser *parser)
{
    struct error *error = parser->error;
    const char *path = parser->config->path;
    return parser->line ? failure(error, "%s:%d: %s", path, parser->line, error->text)
                        : failure(error, "%s: %s", path, error->text);
}

/* Reads the file and then the environment, and checks the result. */
static bool read_all(struct parser *parser, FILE *file, bool needs_entity)
{
    struct config *config = parser->config;
    struct error *error = parser->error;
    if (!parse_file(parser, file))
        return blame_file(parser);
    config->redis.has_address = is_set(parser, SECTION_REDIS, "address");
    if (!secrets_store_environment(config, error))
        return false;
    settle_file(&config->local, &config->server.listen);
    return (check_entities(parser) && check_redis(&config->redis, error) &&
            check_mysql(&config->mysql, error) && settle_counts(config, error) &&
            (config->source_count || !needs_entity ||
             failure(error,
                     "there is nothing to serve: add a section such as [entity product]"))) ||
           blame_file(parser);
}

struct config *config_load(const char *path, bool needs_entity, struct error *error)
{
    struct parser parser = {0};
    FILE *file = begin(&parser, path, error);
    if (!file)
        return NULL;
    struct config *config = parser.config;
    config->path = span_copy(span_of(path));

    bool valid = read_all(&parser, file, needs_entity);
    fclose(file);
    buf_free(&parser.pending.text);
    if (valid)
        return config;
    config_free(config);
    return NULL;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    while (config->entity_count && config->entities[config->entity_count - 1].is_built_in)
        config->entity_count--;
    for (size_t i = 0; i < config->entity_count; i++) {
        sorts_free(&config->entities[i].sorts);
        queries_free(&config->entities[i]);
    }
    for (size_t section = 0; section < SECTION_ENTITY + config->entity_count; section++)
        for (const struct setting *setting = settings; setting->name; setting++)
            if (setting_is_in(setting, kind_of(config, section)))
                setting_free(setting, settings_section(config, section));
    texts_free(&config->secret_files);
    free(config->path);
    free(config);
}
