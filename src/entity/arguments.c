#include "entity/arguments.h"

#include "entity/datetime.h"

static const struct param *param_of(const struct table *table, const struct column *column)
{
    const struct params *params = &table->config->params;
    for (size_t i = 0; i < params->count; i++)
        if (column == &table->param_columns[i])
            return &params->items[i];
    return NULL;
}

void arguments_blame(const struct table *table, const struct column *param, struct error *error)
{
    failure(error, "the parameter %s, of type %s, %s", param->name,
            params_type_names[param_of(table, param)->type], error->text);
}

/* MySQL would turn 30 February into NULL, which might drop a condition of the SQL. */
static bool check_calendar(const struct column *column, struct span value, struct error *error)
{
    char noon[] = "0000-00-00T12:00Z";
    if (!column_has_date(column) || !value.data)
        return true;
    memcpy(noon, value.data, MIN(value.length, strlen("0000-00-00")));
    return (datetime_parse(span_of(noon), &(int64_t){0}) && strncmp(noon, "0000", 4) != 0) ||
           failure(error, "must be a date that exists, written like %s",
                   datetime_example(column->kind));
}

/* Appends the normalized value of one of the `params` setting. */
static bool add_value(struct buf *id, const struct table *table, const struct column *column,
                      struct span value, struct error *error)
{
    if (check_calendar(column, value, error) && id_add_part(id, table, column, value, error))
        return true;
    arguments_blame(table, column, error);
    return false;
}

bool arguments_add_params(struct table *table, struct error *error)
{
    static const char *const types[] = {"bigint unsigned", "decimal(65,30)", "varchar", "date",
                                        "datetime(6)"};
    const struct params *params = &table->config->params;
    struct buf scratch = {0};
    bool valid = true;
    table->params = table->id = table->by;
    table->param_columns = NEW(struct column, params->count);
    for (size_t i = 0; i < params->count; i++) {
        const struct param *param = &params->items[i];
        struct column *column = &table->param_columns[i];
        column_init(column, param->name, types[param->type], "",
                    &(struct entity_config){.names = NAMES_COLUMN});
        column->is_published = true;
        table->params.columns[table->params.count++] = column;
        if (!param->is_optional)
            table->id.columns[table->id.count++] = column;
        if (valid && param->initial &&
            !add_value(&scratch, table, column, span_of(param->initial), error))
            valid = failure(error, "the default of %s", error->text);
    }
    buf_free(&scratch);
    return valid;
}

static bool read_count(size_t *count, struct span name, struct span value, int64_t most,
                       struct error *error)
{
    uint64_t number = 0;
    bool valid = span_to_unsigned(value, (uint64_t)most, &number) && number;
    *count = number;
    return valid || failure(error, "%.*s must be a whole number from 1 to %" PRId64,
                            SPAN_FORMAT(name), most);
}

bool arguments_set_page(struct arguments *arguments, const struct table *table, struct span name,
                        struct span value, bool *is_valid, struct error *error)
{
    const struct entity_config *config = table->config;
    *is_valid = !value.length;
    if (config->sorts.count && span_equals(name, SPAN("sort")))
        *is_valid = *is_valid || sorts_find(&config->sorts, value, &arguments->sort, error);
    else if (config_has_pages(config) && span_equals(name, SPAN("current")))
        *is_valid = *is_valid || read_count(&arguments->current, name, value, INT32_MAX, error);
    else if (config_has_pages(config) && span_equals(name, SPAN("size")))
        *is_valid = *is_valid || read_count(&arguments->size, name, value, config->limit, error);
    else
        return false;
    return true;
}

/* Returns the place in `table->params` of the optional parameter with this name, or their count. */
static size_t find_optional(const struct table *table, struct span name)
{
    const struct params *params = &table->config->params;
    size_t index = params_find(params, name);
    return table->by.count +
           (index < params->count && params->items[index].is_optional ? index : params->count);
}

/* Returns where the options start. Any other semicolon is text, as in a key that a URL has. */
static size_t find_options(const struct table *table, struct span text)
{
    for (struct span rest = text; span_take_until(&rest, ";"), span_take(&rest, SPAN(";"));) {
        struct span name = span_take_until(&rest, "=;");
        if (span_take(&rest, SPAN("=")) &&
            (find_optional(table, name) < table->params.count ||
             arguments_set_page(NULL, table, name, SPAN(""), &(bool){0}, NULL)))
            return (size_t)(name.data - text.data) - strlen(";");
    }
    return text.length;
}

static bool read_option(struct arguments *arguments, const struct table *table, struct span value,
                        struct error *error)
{
    struct span name = span_cut(&value, '=');
    size_t place = find_optional(table, name);
    size_t start = arguments->bytes.length;
    bool valid = false;
    if (arguments_set_page(arguments, table, name, value, &valid, error))
        return valid;
    if (place == table->params.count || !buf_add_decoded(&arguments->bytes, value))
        return failure(error, "the id has a bad option, \"%.*s\"", (int)MIN(name.length, 64),
                       name.data);
    arguments->values[place] =
        (struct span){arguments->bytes.data + start, arguments->bytes.length - start};
    return true;
}

bool arguments_read(struct arguments *arguments, const struct table *table, struct span text,
                    bool is_encoded, struct error *error)
{
    struct span required[COLUMNS_MAX_PARTS];
    struct span first =
        span_take_front(&text, is_encoded ? find_options(table, text) : text.length);
    *arguments = (struct arguments){0};
    if (!id_split(table, first, is_encoded, &arguments->bytes, text.length, required, error))
        return false;
    for (size_t i = 0, next = 0; next < table->id.count; i++)
        if (table->params.columns[i] == table->id.columns[next])
            arguments->values[i] = required[next++];
    for (span_take(&text, SPAN(";")); text.length;)
        if (!read_option(arguments, table, span_cut(&text, ';'), error))
            return false;
    return true;
}

bool arguments_of_id(struct arguments *arguments, const struct table *table, const char *id)
{
    const struct entity_config *config = table->config;
    struct error error;
    struct buf again = {0};
    struct span text = span_of(id);
    span_take(&text, SPAN(ID_ANY_SPELLING));
    bool valid = arguments_read(arguments, table, text, true, &error) &&
                 arguments_to_id(&again, table, arguments, &error) == ID_MADE &&
                 span_equals(buf_span(&again), text);
    buf_free(&again);
    for (size_t i = 0; i < config->params.count; i++)
        if (!arguments->values[table->by.count + i].data && config->params.items[i].initial)
            arguments->values[table->by.count + i] = span_of(config->params.items[i].initial);
    arguments->current = MAX(arguments->current, 1);
    arguments->size = arguments->size ? arguments->size : MAX((size_t)config->limit, 1);
    return valid;
}

/* Appends ";name=value", unless the value is the default. */
static bool add_optional(struct buf *id, const struct table *table, const struct column *column,
                         struct span value, struct error *error)
{
    const char *initial = param_of(table, column)->initial;
    struct buf scratch = {0};
    size_t start = id->length;
    buf_printf(id, ";%s=", column->name);
    size_t name_end = id->length;
    bool valid = add_value(id, table, column, value, error);
    if (valid && initial && add_value(&scratch, table, column, span_of(initial), error) &&
        span_equals(buf_span(&scratch), (struct span){id->data + name_end, id->length - name_end}))
        id->length = start;
    buf_free(&scratch);
    return valid;
}

/* hm-dianping's routes have no last page. */
bool arguments_check_page(const struct entity_config *config, const struct arguments *arguments,
                          struct error *error)
{
    size_t size = arguments->size ? arguments->size : (size_t)config->limit;
    return config->is_built_in || arguments->current * size <= CONFIG_MAX_ROW ||
           failure(error, "current is too high: pages can be read up to row %d", CONFIG_MAX_ROW);
}

static void add_page(struct buf *id, const struct entity_config *config,
                     const struct arguments *arguments)
{
    if (arguments->sort)
        buf_printf(id, ";sort=%s", config->sorts.items[arguments->sort - 1].name);
    if (arguments->current > 1)
        buf_printf(id, ";current=%zu", arguments->current);
    if (arguments->size && arguments->size != (size_t)config->limit)
        buf_printf(id, ";size=%zu", arguments->size);
}

enum id_result arguments_to_id(struct buf *id, const struct table *table,
                               const struct arguments *arguments, struct error *error)
{
    struct span required[COLUMNS_MAX_PARTS];
    size_t count = 0;
    for (size_t i = 0; count < table->id.count; i++) {
        const struct column *column = table->params.columns[i];
        if (column != table->id.columns[count])
            continue;
        required[count++] = arguments->values[i];
        if (i >= table->by.count && !check_calendar(column, arguments->values[i], error)) {
            arguments_blame(table, column, error);
            return ID_INVALID;
        }
    }
    enum id_result result = id_from_values(id, table, required, error);
    if (result != ID_MADE)
        return result;
    for (size_t i = 0; i < table->config->params.count; i++) {
        struct span value = arguments->values[table->by.count + i];
        if (table->config->params.items[i].is_optional && value.data &&
            !add_optional(id, table, &table->param_columns[i], value, error))
            return ID_INVALID;
    }
    if (!arguments_check_page(table->config, arguments, error))
        return ID_INVALID;
    add_page(id, table->config, arguments);
    return id->length > ID_MAX_BYTES ? id_refuse_length(error) : ID_MADE;
}

void arguments_free(struct arguments *arguments)
{
    buf_free(&arguments->bytes);
}
