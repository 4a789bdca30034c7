#include "entity/table.h"

#include "base/json.h"
#include "entity/arguments.h"
#include "entity/virtual.h"

#include <json.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

static const char *text_at(struct json_object *line, size_t index)
{
    struct json_object *item =
        json_object_is_type(line, json_type_array) ? json_object_array_get_idx(line, index) : NULL;
    return json_object_is_type(item, json_type_string) ? json_object_get_string(item) : "";
}

static struct span member_of(struct json_object *head, const char *name)
{
    struct json_object *member = json_object_object_get(head, name);
    return json_object_is_type(member, json_type_string) ? span_of(json_object_get_string(member))
                                                         : SPAN("");
}

static void read_column(struct column *column, struct json_object *line,
                        const struct entity_config *config)
{
    column_init(column, text_at(line, DESCRIPTION_NAME), text_at(line, DESCRIPTION_TYPE),
                text_at(line, DESCRIPTION_EXTRA), config);
    column->is_primary = strcmp(text_at(line, DESCRIPTION_KEY), "PRI") == 0;
    column->is_unique = strcmp(text_at(line, DESCRIPTION_KEY), "UNI") == 0;
    column->index_place = (unsigned)strtoul(text_at(line, DESCRIPTION_PLACE), NULL, 10);
    column->is_nullable = strcmp(text_at(line, DESCRIPTION_NULLABLE), "NO") != 0;
    column->has_default = strcmp(text_at(line, DESCRIPTION_HAS_DEFAULT), "YES") == 0;
    struct span collation = span_of(text_at(line, DESCRIPTION_COLLATION));
    collation = span_take_any(&collation, LOWER_CASE "0123456789_");
    column->collation = collation.length ? span_copy(collation) : NULL;
    struct span expression = span_of(text_at(line, DESCRIPTION_EXPRESSION));
    column->expression = expression.length ? span_copy(expression) : NULL;
    column->type_hash = hash_text(hash_text(column->is_nullable, text_at(line, DESCRIPTION_TYPE)),
                                  text_at(line, DESCRIPTION_COLLATION));
}

/*
 * A description may come from Redis, so the zone and the collations, which go into SQL unquoted,
 * are cut at the first unsafe byte.
 */
static void read_description(struct table *table)
{
    struct json_object *lines = json_tokener_parse(table->description);
    size_t count =
        json_object_is_type(lines, json_type_array) ? json_object_array_length(lines) : 0;
    struct json_object *head = count ? json_object_array_get_idx(lines, 0) : NULL;
    struct span zone = member_of(head, "zone");
    table->zone =
        span_copy(span_take_any(&zone, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/+-:"));
    table->zone_offsets = span_copy(member_of(head, "offsets"));
    table->server_name = span_copy(member_of(head, "name"));
    table->column_count = json_object_is_type(head, json_type_object) ? count - 1 : 0;
    table->columns = NEW(struct column, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        read_column(&table->columns[i], json_object_array_get_idx(lines, i + 1), table->config);
    json_object_put(lines);
    virtual_find_dependencies(table);
}

static struct column *find_by_name(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

const struct column *table_column(const struct table *table, const char *name)
{
    return find_by_name(table, name);
}

bool table_check_strings(const struct table *table, const struct texts *strings,
                         const char *setting, struct error *error)
{
    for (size_t i = 0; i < strings->count; i++)
        if (table_column(table, strings->items[i]))
            return failure(error,
                           "MySQL takes \"%s\" in %s for text; put a column in backquotes, and "
                           "text in single quotes",
                           strings->items[i], setting);
    return true;
}

const struct column *table_published(const struct table *table, const char *name)
{
    const struct column *column = find_by_name(table, name);
    return column && column->is_published ? column : NULL;
}

/* Finds the columns that a setting names. `parts` may be NULL. */
static bool use_columns(struct table *table, const char *setting, const struct texts *names,
                        struct parts *parts, struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        struct column *column = find_by_name(table, names->items[i]);
        if (!column)
            return failure(error, "table %s has no column \"%s\" to be %s", table->sql_name,
                           names->items[i], setting);
        /*
         * A client chooses a built-in list's `by` value and order, and could use them to infer the
         * values of an unpublished column.
         */
        if (parts && table->config->is_built_in && table->config->by.count && !column->is_published)
            return failure(error, "this list needs the column %s, which is not published",
                           column->name);
        column->is_used = true;
        if (parts)
            parts->columns[parts->count++] = column;
    }
    return true;
}

static bool check_exact(const struct table *table, const struct parts *parts, const char *setting,
                        struct error *error)
{
    for (size_t i = 0; i < parts->count; i++)
        if (!parts->columns[i]->is_exact)
            return failure(error, "the column %s of table %s is a %s; set %s to other columns",
                           parts->columns[i]->sql_name, table->sql_name,
                           parts->columns[i]->is_timestamp
                               ? "TIMESTAMP, which has no exact text form unless dialect = standard"
                               : "FLOAT, DOUBLE, JSON or spatial one, which has no exact text form",
                           setting);
    return true;
}

/* For a draft, only the key is checked: `init` has not yet chosen the other columns. */
static bool check_virtual(const struct table *table, struct error *error)
{
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (column->dependency &&
            (table->config->is_draft ? table_is_in_key(table, column) : column->is_used))
            return failure(error,
                           "the VIRTUAL column %s of table %s depends on %s, and not on its row "
                           "alone, so a cached value could be wrong with no write; use it in none "
                           "of columns%s, key, where, by and order",
                           column->sql_name, table->sql_name, column->dependency,
                           table->config->columns.count ? "" : " (list them instead of *)");
    return true;
}

/* Finds the primary key's columns, in the order of its index. */
static struct parts find_primary(const struct table *table)
{
    struct parts primary = {0};
    for (unsigned place = 0; place <= COLUMNS_MAX_PARTS; place++)
        for (size_t i = 0; i < table->column_count && primary.count < COLUMNS_MAX_PARTS; i++)
            if (table->columns[i].is_primary && table->columns[i].index_place == place)
                primary.columns[primary.count++] = &table->columns[i];
    return primary;
}

static bool choose_key(struct table *table, struct error *error)
{
    const struct texts *names = &table->config->key;
    struct parts primary = find_primary(table);
    if (table->config->is_bare_table)
        return true;
    if (!names->count && !primary.count)
        return failure(error,
                       "table %s has no primary key; set key to the columns of a unique index",
                       table->sql_name);
    table->key = names->count ? (struct parts){0} : primary;
    bool is_unique = !names->count;
    for (size_t i = 0; i < names->count; i++) {
        const struct column *column = find_by_name(table, names->items[i]);
        if (!column)
            return failure(error, "table %s has no column \"%s\" to be its key", table->sql_name,
                           names->items[i]);
        table->key.columns[table->key.count++] = column;
        is_unique |=
            column->is_unique || column->index_place || (column->is_primary && primary.count == 1);
    }
    return check_exact(table, &table->key, "key", error) &&
           (is_unique ||
            failure(error,
                    "the key %s%s of table %s needs a unique index of its own, and has none; "
                    "choose a key that has one, and add a [lookup] by these columns",
                    table->key.columns[0]->sql_name, names->count > 1 ? ", ..." : "",
                    table->sql_name));
}

bool table_is_in_key(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->key.count; i++)
        if (table->key.columns[i] == column)
            return true;
    return false;
}

void table_add_key(struct buf *sql, const struct table *table)
{
    for (size_t i = 0; i < table->key.count; i++)
        buf_printf(sql, "%s%s", i ? ", " : "", table->key.columns[i]->sql_name);
}

bool table_is_numbered(const struct table *table)
{
    return table->config->kind == KIND_ENTITY && table->key.count == 1 &&
           table->key.columns[0]->kind == COLUMN_INTEGER;
}

/* A built-in list's orders are left out: its route checks the one that a client asks for. */
static bool use_orders(struct table *table, struct error *error)
{
    const struct entity_config *config = table->config;
    for (size_t i = 0; !config->is_built_in && i < config->sorts.count; i++)
        if (!use_columns(table, "in an order", &config->sorts.items[i].order.columns, NULL, error))
            return false;
    return use_columns(table, "in order", &config->order.columns, &table->order, error);
}

static bool choose_rows(struct table *table, struct error *error)
{
    const struct entity_config *config = table->config;
    if (config->kind == KIND_ENTITY)
        table->by = table->key;
    const char *setting = config->input ? "from" : "by";
    if (!table_check_strings(table, &config->where.strings, "where", error) ||
        !use_columns(table, "in where", &config->where.columns, NULL, error) ||
        !use_columns(table, config->input ? "in from" : "in by", &config->by, &table->by, error) ||
        !use_orders(table, error) || !check_exact(table, &table->by, setting, error))
        return false;
    for (size_t i = 0; i < table->by.count; i++)
        table->is_collated |= column_is_collated(table->by.columns[i]);
    table->inputs[0] = table;
    table->input_count = config->kind != KIND_ENTITY || table->is_collated;
    return true;
}

/* An input has only the columns that its query names. A bare table shows those to its inputs. */
static bool is_published(const struct table *table, const struct column *column)
{
    const struct entity_config *config = table->config;
    bool is_shown =
        config->shown ? texts_place(config->shown, column->name) : !config->is_bare_table;
    if (table_is_in_key(table, column))
        return is_shown || !config->input;
    return is_shown && (config->columns.count ? texts_place(&config->columns, column->name)
                                              : !column->is_invisible || config->is_bare_table);
}

static bool publish(struct table *table, struct error *error)
{
    const struct texts *names = &table->config->columns;
    for (size_t i = 0; i < names->count; i++)
        if (!find_by_name(table, names->items[i]))
            table->missing = names->items[i];
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        column->is_used = column->is_published = is_published(table, column);
        for (const struct column *other = table->columns; other < column; other++)
            if (column->is_published && other->is_published && !strcmp(column->field, other->field))
                return table->config->kind == KIND_QUERY
                           ? failure(error,
                                     "two of its columns would be \"%s\" in JSON; name one "
                                     "otherwise, with AS",
                                     column->field)
                           : failure(
                                 error,
                                 "columns %s and %s of table %s would both be \"%s\" in JSON; set "
                                 "names = column",
                                 other->sql_name, column->sql_name, table->sql_name, column->field);
    }
    return true;
}

static uint64_t output_hash_of(const struct table *table, const char *database)
{
    uint64_t output_hash =
        hash_text(hash_text(0, database) + (uint64_t)table->config->dialect, table->sql_name);
    output_hash = hash_text(hash_text(output_hash, table->zone), table->zone_offsets);
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (column->is_published)
            output_hash = hash_text(output_hash + column->kind + table_is_in_key(table, column),
                                    column->field);
    /* Which row an id means depends on the order of its parts, their kinds and their collations. */
    for (size_t i = 0; !table_is_numbered(table) && i < table->by.count; i++) {
        const struct column *column = table->by.columns[i];
        output_hash = hash_text(output_hash + column->kind, column->name);
        output_hash = column->collation ? hash_text(output_hash, column->collation) : output_hash;
    }
    return table->config->kind == KIND_QUERY ? hash_text(output_hash, table->server_name)
                                             : output_hash;
}

static struct table *begin(const struct entity_config *config, const char *name,
                           struct span description)
{
    struct table *table = NEW(struct table, 1);
    struct buf quoted = {0};
    column_quote(&quoted, name);
    table->config = config;
    table->sql_name = buf_text(&quoted);
    table->description = span_copy(description);
    read_description(table);
    return table;
}

/* Returns the finished table, or frees it and returns NULL. */
static struct table *finish(struct table *table, bool is_valid, struct error *error)
{
    const struct entity_config *config = table->config;
    if (!is_valid || !arguments_add_params(table, error)) {
        table_free(table);
        return NULL;
    }
    virtual_find_watched(table);
    table->output_hash = output_hash_of(table, config->mysql ? config->mysql->database : "");
    for (size_t i = 0; i < table->column_count; i++)
        table->has_long_rows |= table->columns[i].is_published && table->columns[i].is_long;
    return table;
}

struct table *table_new(const struct entity_config *config, struct span description,
                        struct error *error)
{
    struct table *table = begin(config, config->table, description);
    return finish(table,
                  choose_key(table, error) && publish(table, error) && choose_rows(table, error) &&
                      check_virtual(table, error),
                  error);
}

struct result_name table_name_result(const struct table *const *inputs, size_t count)
{
    struct result_name name;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        hash = XXH3_64bits_withSeed(&inputs[i]->output_hash, sizeof hash, hash);
        for (const struct column *column = inputs[i]->columns;
             column < inputs[i]->columns + inputs[i]->column_count; column++)
            hash = column->is_used ? hash_text(hash + column->type_hash, column->name) : hash;
    }
    snprintf(name.text, sizeof name.text, "%016" PRIx64, hash);
    return name;
}

struct table *table_new_result(const struct entity_config *config, struct span description,
                               const struct table *const *inputs, struct error *error)
{
    struct table *table = begin(config, config->name, description);
    for (; table->input_count < config->from.count; table->input_count++) {
        table->inputs[table->input_count] = inputs[table->input_count];
        table->is_collated |= inputs[table->input_count]->is_collated;
    }
    bool is_current =
        !strcmp(table->server_name, table_name_result(inputs, table->input_count).text);
    return finish(table,
                  (is_current || failure(error, "a table of its inputs is being altered")) &&
                      publish(table, error),
                  error);
}

void table_free(struct table *table)
{
    while (table) {
        struct table *replaced = table->replaced;
        for (size_t i = 0; i < table->column_count; i++)
            column_free(&table->columns[i]);
        for (size_t i = 0; table->param_columns && i < table->config->params.count; i++)
            column_free(&table->param_columns[i]);
        free(table->param_columns);
        free(table->columns);
        free(table->sql_name);
        free(table->server_name);
        free(table->zone);
        free(table->zone_offsets);
        free(table->description);
        free(table);
        table = replaced;
    }
}

void table_describe_head(struct buf *description, struct span name, struct span zone,
                         struct span offsets)
{
    json_open(description, JSON_UNNAMED, "[");
    json_open(description, JSON_UNNAMED, "{");
    json_add_string(description, JSON_NAME("name"), name);
    json_add_string(description, JSON_NAME("zone"), zone);
    json_add_string(description, JSON_NAME("offsets"), offsets);
    json_close(description, "}");
}

void table_describe_column(struct buf *description, const struct span parts[DESCRIPTION_WIDTH])
{
    json_open(description, JSON_UNNAMED, "[");
    for (size_t part = 0; part < DESCRIPTION_WIDTH; part++)
        json_add_string(description, JSON_UNNAMED, parts[part]);
    json_close(description, "]");
}

void table_describe_some(const struct table *table, const bool *keeps, struct buf *description)
{
    struct json_object *lines = must_have(json_tokener_parse(table->description));
    table_describe_head(description, span_of(table->server_name), span_of(table->zone),
                        span_of(table->zone_offsets));
    for (size_t i = 0; i < table->column_count; i++) {
        struct span parts[DESCRIPTION_WIDTH];
        for (size_t part = 0; part < DESCRIPTION_WIDTH; part++)
            parts[part] = span_of(text_at(json_object_array_get_idx(lines, i + 1), part));
        if (keeps[i])
            table_describe_column(description, parts);
    }
    json_close(description, "]");
    json_object_put(lines);
}

static const struct column *find_by_member(const struct table *table, struct span member, size_t at)
{
    const struct column *hidden = NULL;
    for (size_t left = table->column_count; left; left--, at++) {
        const struct column *column = &table->columns[at % table->column_count];
        if (!span_equals(buf_span(&column->member), member))
            continue;
        if (column->is_published)
            return column;
        hidden = column;
    }
    return hidden;
}

const struct column *table_find(const struct table *table, struct span member,
                                const struct column *previous)
{
    size_t start = previous ? (size_t)(previous - table->columns) + 1 : 0;
    const struct column *column = find_by_member(table, member, start);
    if (column || !memchr(member.data, '\\', member.length))
        return column;
    /* Another program may have written the name with \u escapes, so normalize it and retry. */
    struct buf name = {0};
    struct buf normalized = {0};
    json_unquote(&name, member);
    json_quote(&normalized, buf_span(&name));
    column = find_by_member(table, buf_span(&normalized), start);
    buf_free(&name);
    buf_free(&normalized);
    return column;
}
