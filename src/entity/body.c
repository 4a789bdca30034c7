#include "entity/body.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/datetime.h"

#include <math.h>

/* Drops the zeros of "12.500" and the point of "12.0". */
static struct span without_empty_decimals(struct span number)
{
    if (!memchr(number.data, '.', number.length) || memchr(number.data, 'e', number.length) ||
        memchr(number.data, 'E', number.length))
        return number;
    while (number.data[number.length - 1] == '0')
        number.length--;
    number.length -= number.data[number.length - 1] == '.';
    return number;
}

static bool check_integer(const struct column *column, struct buf *value, struct error *error)
{
    assert(column->bits >= (column->is_unsigned ? 1 : 2) && column->bits <= 64);
    uint64_t most = UINT64_MAX >> (64 - column->bits + !column->is_unsigned);
    uint64_t most_below_zero = column->is_unsigned ? 0 : most + 1;
    struct span digits = without_empty_decimals(buf_span(value));
    value->length = digits.length;
    bool negative = span_take(&digits, SPAN("-"));
    if (span_to_unsigned(digits, negative ? most_below_zero : most, &(uint64_t){0}))
        return true;
    return failure(error, "must be a whole number from %s%" PRIu64 " to %" PRIu64,
                   most_below_zero ? "-" : "", most_below_zero, most);
}

/* Refuses more decimals than the column holds, which MySQL would round without an error. */
static bool check_decimals(const struct column *column, struct buf *value, struct error *error)
{
    struct span rest = buf_span(value);
    span_take_any(&rest, "-0123456789T :");
    struct span decimals = span_take(&rest, SPAN(".")) ? span_take_digits(&rest) : SPAN("");
    while (decimals.length && decimals.data[decimals.length - 1] == '0')
        decimals.length--;
    long exponent = rest.length ? strtol(strpbrk(buf_text(value), "eE") + 1, NULL, 10) : 0;
    if (exponent < (long)decimals.length - (long)column->scale)
        return failure(error, "can have %zu digits after the point at most", column->scale);
    return true;
}

static bool check_number(const struct column *column, struct buf *value, struct error *error)
{
    if (!json_scan_is_number(buf_span(value)) || !isfinite(strtod(buf_text(value), NULL)))
        return failure(error, "must be a finite number");
    if (column->is_unsigned && strtod(buf_text(value), NULL) < 0)
        return failure(error, "cannot be negative");
    return column->kind == COLUMN_REAL || check_decimals(column, value, error);
}

static bool check_time(const struct column *column, struct buf *value, struct error *error)
{
    struct span rest = buf_span(value);
    bool valid = datetime_take(&rest, column->kind).length;
    if (column->kind != COLUMN_DATE && span_take(&rest, SPAN(".")))
        valid &= span_take_digits(&rest).length > 0;
    if (!valid || rest.length)
        return failure(error, "must be written like \"%s\", with no time zone",
                       datetime_example(column->kind));
    return check_decimals(column, value, error);
}

static bool decode_binary(struct buf *value, struct error *error)
{
    struct buf bytes = {0};
    bool valid = buf_add_from_base64(&bytes, buf_span(value));
    buf_free(value);
    *value = bytes;
    return valid || failure(error, "must be base64");
}

static bool convert(struct field *field, bool is_key, struct span json, struct error *error)
{
    const struct column *column = field->column;
    struct buf *value = &field->value;
    bool is_flag = column->bits == 1 || (column->bits == 8 && !is_key);
    if (json.data[0] == '"' && column->kind != COLUMN_JSON)
        json_unquote(value, json);
    else if (is_flag && (json.data[0] == 't' || json.data[0] == 'f'))
        buf_add_integer(value, json.data[0] == 't');
    else if (column_is_number(column) || column->kind == COLUMN_JSON)
        buf_add(value, json);
    else
        return failure(error, "must be a string");

    switch (column->kind) {
    case COLUMN_INTEGER:
    case COLUMN_BIT:
        return check_integer(column, value, error);
    case COLUMN_DECIMAL:
    case COLUMN_REAL:
        return check_number(column, value, error);
    case COLUMN_DATE:
    case COLUMN_DATETIME:
    case COLUMN_TIME:
        return check_time(column, value, error);
    case COLUMN_BINARY:
        return decode_binary(value, error);
    default:
        if (column->length && span_utf8_count(buf_span(value)) > column->length)
            return failure(error, "can be %zu characters long at most", column->length);
        return true;
    }
}

bool body_check_syntax(struct span text, struct error *error)
{
    struct json_scan scan = json_scan_object(text, JSON_MAX_DEPTH);
    while (json_scan_next(&scan))
        scan.name.length = 0;
    if (!scan.problem)
        return true;
    return failure(error, "the body is not a valid JSON object: %s, at byte %zu%s%.*s",
                   scan.problem, text.length - scan.rest.length + 1, scan.name.length ? " in " : "",
                   (int)MIN(scan.name.length, 80), scan.name.length ? scan.name.data : "");
}

const struct field *body_field(const struct body *body, const struct column *column)
{
    for (size_t i = 0; i < body->count; i++)
        if (body->fields[i].column == column)
            return &body->fields[i];
    return NULL;
}

static bool add_field(struct body *body, const struct table *table, const struct column *column,
                      struct span json, bool is_patch, struct error *error)
{
    if (!column->is_published)
        return failure(error, "is not among the columns that are served");
    if (body_field(body, column))
        return failure(error, "is given twice");
    struct field *field = &body->fields[body->count++];
    *field = (struct field){column, .is_null = span_equals(json, SPAN("null")),
                            .is_merged = is_patch && json.data[0] == '{'};
    return field->is_null || convert(field, table_is_in_key(table, column), json, error);
}

bool body_parse(struct body *body, const struct table *table, struct span text, bool is_patch,
                struct error *error)
{
    *body = (struct body){.fields = NEW(struct field, table->column_count)};
    const struct column *column = NULL;
    struct json_scan scan = json_scan_object(text, JSON_MAX_DEPTH);
    while (json_scan_next(&scan)) {
        column = table_find(table, scan.name, column);
        if (!column && is_patch)
            return failure(error, "there is no field %.*s", (int)MIN(scan.name.length, 80),
                           scan.name.data);
        if (!column || (column->is_generated && !table_is_in_key(table, column)) ||
            (!is_patch && span_equals(scan.value, SPAN("null"))))
            continue;
        if (!add_field(body, table, column, scan.value, is_patch, error))
            return failure(error, "%s %s", column->field, error->text);
    }
    return !scan.problem || body_check_syntax(text, error);
}

void body_free(struct body *body)
{
    for (size_t i = 0; i < body->count; i++)
        buf_free(&body->fields[i].value);
    free(body->fields);
}
