#include "entity/field.h"

#include "base/json.h"
#include "entity/datetime.h"
#include "entity/document.h"
#include "entity/number.h"

#include <math.h>

/* Normalizes a number, so that equal numbers have equal bytes. False if it is not a number. */
static bool make_plain(struct buf *value)
{
    struct buf plain = {0};
    bool is_number = number_add_plain(&plain, buf_span(value));
    if (is_number) {
        buf_clear(value);
        buf_add(value, buf_span(&plain));
    }
    buf_free(&plain);
    return is_number;
}

static bool read_integer(const struct column *column, struct buf *value, struct error *error)
{
    assert(column->bits >= (column->is_unsigned ? 1 : 2) && column->bits <= 64);
    uint64_t most = UINT64_MAX >> (64 - column->bits + !column->is_unsigned);
    uint64_t most_below_zero = column->is_unsigned ? 0 : most + 1;
    struct span digits = buf_span(value);
    if (make_plain(value)) /* "007" is not a JSON number, but is accepted below */
        digits = buf_span(value);
    bool negative = span_take(&digits, SPAN("-"));
    if (span_to_unsigned(digits, negative ? most_below_zero : most, &(uint64_t){0}))
        return true;
    return failure(error, "must be a whole number from %s%" PRIu64 " to %" PRIu64,
                   most_below_zero ? "-" : "", most_below_zero, most);
}

/* MySQL would round further decimals without an error. */
static bool check_decimals(const struct column *column, size_t count, struct error *error)
{
    return count <= column->scale ||
           failure(error, "can have %zu digits after the point at most", column->scale);
}

static bool read_number(const struct column *column, struct buf *value, struct error *error)
{
    if (!make_plain(value) || !isfinite(strtod(buf_text(value), NULL)))
        return failure(error, "must be a finite number");
    if (column->is_unsigned && value->data[0] == '-')
        return failure(error, "cannot be negative");
    return !column->precision ||
           check_decimals(column, number_count_decimals(buf_span(value)), error);
}

static bool read_time(struct field *field, struct error *error)
{
    const struct column *column = field->column;
    struct span rest = buf_span(&field->value);
    struct span decimals = SPAN("");
    bool valid = datetime_take(&rest, column->kind).length;
    if (column->kind != COLUMN_DATE && span_take(&rest, SPAN(".")))
        valid &= (decimals = span_take_digits(&rest)).length > 0;
    decimals = number_without_last_zeros(decimals);
    if (valid && !check_decimals(column, decimals.length, error))
        return false;
    field->is_instant = valid && column->is_timestamp &&
                        datetime_parse_instant(buf_span(&field->value), &field->micros);
    return field->is_instant || (valid && !rest.length) ||
           failure(error,
                   column->is_timestamp ? "must be written like \"%s\""
                                        : "must be written like \"%s\", with no time zone",
                   datetime_example(column->kind));
}

static bool decode_binary(struct buf *value, struct error *error)
{
    struct buf bytes = {0};
    bool valid = buf_add_from_base64(&bytes, buf_span(value));
    buf_free(value);
    *value = bytes;
    return valid || failure(error, "must be base64");
}

bool field_read(struct field *field, bool is_key, struct span json, struct error *error)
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
        return read_integer(column, value, error);
    case COLUMN_DECIMAL:
    case COLUMN_REAL:
        return read_number(column, value, error);
    case COLUMN_DATE:
    case COLUMN_DATETIME:
    case COLUMN_TIME:
    case COLUMN_INSTANT:
        return read_time(field, error);
    case COLUMN_BINARY:
        return decode_binary(value, error);
    default:
        if (column->length && span_utf8_count(buf_span(value)) > column->length)
            return failure(error, "can be %zu characters long at most", column->length);
        return true;
    }
}

void field_compare(struct field *field, struct span stored, bool is_standard)
{
    struct field old = {.column = field->column};
    struct span value = buf_span(&field->value);
    if (field->column->kind == COLUMN_JSON) {
        field->is_unchanged = document_reconcile(&old.value, value, stored, is_standard) &&
                              !(field->is_merged && document_removes(value));
        buf_free(&field->value);
        field->value = old.value;
        return;
    }
    field->is_unchanged =
        field_read(&old, false, stored, &(struct error){0}) &&
        old.is_instant == field->is_instant &&
        (old.is_instant ? old.micros == field->micros : span_equals(buf_span(&old.value), value));
    buf_free(&old.value);
}

/* SHOW COLUMNS escapes with backslashes, and has a "?" for each character of four bytes. */
static bool is_label(const char *label, struct span text)
{
    for (; *label && text.length; label++) {
        char wanted = *label;
        if (wanted == '\\' && label[1]) {
            label++;
            wanted = (char)(*label == 'n'   ? '\n'
                            : *label == 'r' ? '\r'
                            : *label == '0' ? '\0'
                                            : *label);
        }
        if (wanted == '?' && span_utf8_next(text) == 4)
            span_take_front(&text, 4);
        else if (!span_take(&text, (struct span){&wanted, 1}))
            return false;
    }
    return !*label && !text.length;
}

static bool has_label(const struct column *column, struct span text)
{
    for (size_t i = 0; i < column->labels.count; i++)
        if (is_label(column->labels.items[i], text))
            return true;
    return false;
}

static bool has_labels(const struct column *column, struct span text)
{
    bool has_all = !text.length || text.data[text.length - 1] != ',';
    while (has_all && text.length)
        has_all = has_label(column, span_cut(&text, ','));
    return has_all;
}

static bool check_labels(const struct column *column, struct span text, struct error *error)
{
    if (column->is_set ? has_labels(column, text) : has_label(column, text))
        return true;
    struct buf labels = {0};
    for (size_t i = 0; i < column->labels.count; i++)
        buf_printf(&labels, "%s\"%s\"", i ? ", " : "", column->labels.items[i]);
    failure(error, "must be %s: %s", column->is_set ? "some of these, joined by commas" : "one of",
            buf_text(&labels));
    buf_free(&labels);
    return false;
}

static bool check_year(const struct column *column, struct span text, struct error *error)
{
    uint64_t year = 0;
    if (column->scale == 2)
        return span_to_unsigned(text, 99, &year) || failure(error, "must be a year from 0 to 99");
    return (span_to_unsigned(text, 2155, &year) && (!year || year >= 1901)) ||
           failure(error, "must be a year from 1901 to 2155");
}

static bool check_real(const struct column *column, struct span text, struct error *error)
{
    char *terminated = span_copy(text);
    double value = strtod(terminated, NULL);
    value = column->is_single ? (float)value : value;
    struct buf stored = {0};
    if (column->precision)
        number_add_rounded(&stored, value, column->scale);
    else
        number_add_shortest(&stored, value, column->is_single);
    bool fits = number_equals(buf_span(&stored), text) ||
                (!column->precision && number_fits_real(text, column->is_single));
    if (!fits)
        failure(error, "is more than a %s can hold, and would be stored as %s",
                column->is_single ? "FLOAT" : "DOUBLE", buf_text(&stored));
    buf_free(&stored);
    free(terminated);
    return fits;
}

bool field_check_fit(const struct field *field, struct error *error)
{
    const struct column *column = field->column;
    struct span value = buf_span(&field->value);
    /* MySQL refuses NULL in other NOT NULL columns, but stores the time now in a TIMESTAMP. */
    if (field->is_null)
        return column->is_nullable || !column->is_timestamp || failure(error, "cannot be null");
    if (column->labels.count)
        return check_labels(column, value, error);
    if (column->is_year)
        return check_year(column, value, error);
    if (column->kind == COLUMN_REAL)
        return check_real(column, value, error);
    if (column->kind == COLUMN_BINARY && column->size && value.length != column->size)
        return failure(error, "must be %zu bytes long%s", column->size,
                       value.length < column->size ? ", because MySQL pads a short BINARY" : "");
    return !column->is_padded || !span_take_end(&value, SPAN(" ")) ||
           failure(error, "cannot end in a space, because a CHAR column drops it");
}
