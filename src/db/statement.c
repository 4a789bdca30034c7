#include "db/statement.h"

#include "entity/input.h"
#include "entity/number.h"

#include <strings.h>

/* The server prints times, because the two client libraries would do so differently. */
static bool needs_printing(const struct column *column)
{
    return column_is_time(column) || column->kind == COLUMN_BIT;
}

static void add_printed(struct buf *sql, const struct column *column, const char *value)
{
    if (column->kind == COLUMN_INSTANT)
        buf_printf(sql, "CONCAT(%s, '@', IFNULL(UNIX_TIMESTAMP(%s), 0))", value, value);
    else if (needs_printing(column))
        buf_printf(sql, "CAST(%s AS %s)", value, column_is_time(column) ? "CHAR" : "UNSIGNED");
    else
        buf_add(sql, span_of(value));
}

void statement_add_columns(struct buf *sql, const struct table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].is_published) {
            buf_add(sql, count++ ? SPAN(", ") : SPAN(""));
            add_printed(sql, &table->columns[i], table->columns[i].sql_name);
        }
    }
}

void statement_make_sample(struct question *question, const struct entity_config *config)
{
    static const char *const samples[] = {"1", "1", "a", "2021-12-22", "2021-12-22T18:10:39"};
    *question =
        (struct question){{.current = 1, (size_t)config->limit}, .now = "2021-12-22T18:10:39"};
    for (size_t i = 0; i < config->params.count; i++)
        question->arguments.values[i] = span_of(samples[config->params.items[i].type]);
}

/* Appends the FROM and the WHERE that give an input's rows. */
static void add_rows(struct match *match, const struct table *input,
                     const struct arguments *arguments)
{
    struct binding binding;
    input_bind(&binding, input, arguments);
    buf_printf(&match->sql, " FROM %s WHERE %s", input->sql_name,
               binding.is_empty ? "FALSE" : "TRUE");
    for (size_t i = 0; !binding.is_empty && i < input->by.count; i++) {
        if (binding.values[i].data) {
            buf_add(&match->sql, SPAN(" AND "));
            match_add_equal(match, input->by.columns[i], binding.values[i]);
        }
    }
    match_add_where(&match->sql, input);
    buf_free(&binding.bytes);
}

static void add_input(struct match *match, const struct table *input,
                      const struct arguments *arguments)
{
    size_t count = 0;
    buf_add(&match->sql, SPAN("(SELECT "));
    for (size_t i = 0; i < input->column_count; i++)
        if (input->columns[i].is_published)
            buf_printf(&match->sql, "%s%s", count++ ? ", " : "", input->columns[i].sql_name);
    buf_add(&match->sql, count ? SPAN("") : SPAN("1"));
    add_rows(match, input, arguments);
    buf_add(&match->sql, SPAN(") "));
}

/* Each value is cast, so that the result's types do not depend on it. */
static void add_parameter(struct match *match, enum param_type type, struct span text)
{
    if (type == PARAM_TEXT) {
        match_add_any_text(match, text);
        return;
    }
    struct db_value value = {text.data ? DB_TEXT : DB_NULL, .text = text};
    if (type == PARAM_INT) {
        value = match_integer(text);
        buf_printf(&match->sql, "CAST(? AS %sSIGNED)", value.type == DB_UNSIGNED ? "UN" : "");
    } else if (type == PARAM_DECIMAL) {
        buf_printf(&match->sql, "CAST(? AS DECIMAL(65, %zu))",
                   text.data ? number_count_decimals(text) : 0);
    } else {
        buf_printf(&match->sql, "CAST(? AS %s)",
                   type == PARAM_DATE                       ? "DATE"
                   : text.data && span_has(text, SPAN(".")) ? "DATETIME(6)"
                                                            : "DATETIME");
    }
    match_bind_copy(match, value);
}

static void add_row_count(struct match *match, struct span text)
{
    int64_t count = 0;
    buf_add(&match->sql, SPAN("?"));
    match_bind(match,
               (struct db_value){DB_INTEGER, .integer = span_to_id(text, &count) ? count : 0});
}

/* Appends rewritten SQL (config/sql.h), with what its markers stand for. */
static void add_rewritten(struct match *match, struct span text, const struct entity_config *query,
                          const struct table *const *inputs, const struct question *question)
{
    for (;;) {
        buf_add(&match->sql, span_take_until(&text, SQL_MARKERS));
        if (!text.length)
            return;
        const char *marker = span_take_front(&text, 2).data;
        size_t index = (size_t)(marker[1] - SQL_FIRST_INDEX);
        if (*marker == SQL_INPUT)
            add_input(match, inputs[index], &question->arguments);
        else if (*marker == SQL_NOW)
            add_parameter(match, PARAM_DATETIME, span_of(question->now));
        else if (*marker == SQL_ROW_COUNT)
            add_row_count(match, question->arguments.values[index]);
        else
            add_parameter(match, query->params.items[index].type,
                          question->arguments.values[index]);
    }
}

static bool may_come_from(const struct sql_item *star, const struct table *table,
                          const struct column *column)
{
    for (size_t i = 0; i < table->input_count; i++)
        if (star->inputs >> i & 1 && table_published(table->inputs[i], column->name))
            return true;
    return false;
}

/*
 * Appends the rewritten expression that gives a column of the result. Returns whether that is no
 * more than a column, and so is cheap to repeat.
 */
static bool add_expression(struct buf *out, const struct table *table, const struct column *column)
{
    const struct sql *sql = &table->config->sql;
    const struct sql_item *star = NULL;
    for (const struct sql_item *item = sql->items;
         !sql->is_union && item < sql->items + sql->item_count; item++) {
        if (item->name && !strcasecmp(item->name, column->name)) {
            buf_printf(out, "(%s)", item->expression);
            return item->column;
        }
        /* A star of no input is of a subquery, whose columns are not known. */
        if (!item->name && (may_come_from(item, table, column) || (!star && !item->inputs)))
            star = item;
    }
    buf_printf(out, "%s%s", star ? star->expression : "", column->sql_name);
    return true;
}

/* Is it by itself a key of its table? Two values that differ in bytes then differ in an order. */
static bool is_whole_key(const struct table *input, const struct column *column)
{
    size_t parts = 0;
    for (size_t i = 0; i < input->column_count; i++)
        parts += input->columns[i].is_primary;
    return column->is_exact && (column->is_unique || (column->is_primary && parts == 1));
}

bool statement_starts_with_key(const struct table *table)
{
    const struct sql *sql = &table->config->sql;
    const struct sql_item *item = sql->items;
    if (sql->is_union || !sql->item_count || (item->name && !item->column))
        return false;
    for (size_t i = 0; i < table->input_count; i++) {
        const struct column *column =
            table_published(table->inputs[i], item->name ? item->column : table->columns->name);
        if (item->inputs >> i & 1 && column)
            return is_whole_key(table->inputs[i], column);
    }
    return false;
}

/*
 * Writes the query's SQL with more items in its list, for the columns that need printing, and with
 * its order. Wrapping it in another SELECT would lose that order. Ties are broken by every column
 * of the result, and then by the bytes of its text, so that pages never overlap.
 */
static void compose(struct buf *out, const struct table *table, const struct question *question)
{
    size_t sort = question->arguments.sort;
    const struct entity_config *config = table->config;
    const struct sql *sql = &config->sql;
    const char *order =
        (sort ? &config->sorts.items[sort - 1].sql : &config->order_text)->rewritten;
    struct span text = span_of(sql->text.rewritten);
    struct buf ties = {0};
    struct buf expression = {0};
    buf_add(out, sql->is_union ? SPAN("SELECT *") : span_take_front(&text, sql->list_end));
    for (size_t i = 0; i < table->column_count; i++, buf_clear(&expression)) {
        const struct column *column = &table->columns[i];
        bool is_plain = add_expression(&expression, table, column);
        if (needs_printing(column)) {
            buf_add(out, SPAN(", "));
            add_printed(out, column, buf_text(&expression));
        } else if (column->kind == COLUMN_TEXT && is_plain && !sql->is_distinct) {
            buf_printf(&ties, ", CAST(%s AS BINARY)", buf_text(&expression));
        }
    }
    buf_printf(out, sql->is_union ? " FROM (%.*s) result" : " %.*s", SPAN_FORMAT(text));
    buf_printf(out, " ORDER BY %s%s1", order ? order : "", order ? ", " : "");
    for (size_t i = 1; !question->trusts_key && i < table->column_count; i++)
        buf_printf(out, ", %zu", i + 1);
    buf_add(out, question->trusts_key ? SPAN("") : buf_span(&ties));
    buf_free(&ties);
    buf_free(&expression);
}

void statement_find_cells(const struct table *table, const struct span *row, struct span *cells)
{
    const struct span *printed = row + table->column_count;
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = needs_printing(&table->columns[i]) ? *printed++ : row[i];
}

static void add_list(struct match *match, const struct table *table,
                     const struct arguments *arguments, size_t place)
{
    const struct entity_config *config = table->config;
    const struct order *order =
        arguments->sort ? &config->sorts.items[arguments->sort - 1].order : &config->order;
    buf_printf(&match->sql, "SELECT %zu, ", place);
    statement_add_columns(&match->sql, table);
    add_rows(match, table, arguments);
    buf_add(&match->sql, SPAN(" ORDER BY "));
    for (size_t i = 0; i < order->columns.count; i++) {
        column_quote(&match->sql, order->columns.items[i]);
        buf_add(&match->sql, order->descending >> i & 1 ? SPAN(" DESC, ") : SPAN(", "));
    }
    table_add_key(&match->sql, table);
}

void statement_add_page(struct match *match, const struct table *table,
                        const struct question *question, size_t place, bool is_padding)
{
    const struct arguments *arguments = &question->arguments;
    if (table->config->kind == KIND_QUERY) {
        struct buf text = {0};
        compose(&text, table, question);
        add_rewritten(match, buf_span(&text), table->config, table->inputs, question);
        buf_free(&text);
    } else {
        add_list(match, table, arguments, place);
    }
    size_t before = question->trusts_key && arguments->current > 1;
    size_t after = question->trusts_key || config_has_pages(table->config);
    size_t offset = (arguments->current - 1) * arguments->size - before;
    size_t count = is_padding ? 0 : before + arguments->size + after;
    buf_add(&match->sql, SPAN(" LIMIT ?, ?"));
    match_bind(match, (struct db_value){DB_INTEGER, .integer = (int64_t)offset});
    match_bind(match, (struct db_value){DB_INTEGER, .integer = (int64_t)count});
}

void statement_add_total(struct match *match, const struct table *table,
                         const struct question *question)
{
    const struct entity_config *config = table->config;
    buf_add(&match->sql, SPAN("SELECT COUNT(*)"));
    if (config->kind != KIND_QUERY) {
        add_rows(match, table, &question->arguments);
        return;
    }
    buf_add(&match->sql, SPAN(" FROM ("));
    add_rewritten(match, span_of(config->sql.text.rewritten), config, table->inputs, question);
    buf_add(&match->sql, SPAN(") result"));
}

void statement_add_shape(struct match *match, const struct entity_config *query,
                         const struct table *const *inputs)
{
    struct question question;
    statement_make_sample(&question, query);
    buf_add(&match->sql, query->sql.is_union ? SPAN("SELECT * FROM (") : SPAN(""));
    add_rewritten(match, span_of(query->sql.text.rewritten), query, inputs, &question);
    buf_add(&match->sql, query->sql.is_union ? SPAN(") result LIMIT 0") : SPAN(" LIMIT 0"));
}
