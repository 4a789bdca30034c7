#include "entity/row.h"

#include "base/json.h"
#include "base/json_scan.h"

#include <ctype.h>
#include <sodium.h>

static struct json_object *encode_number(struct span text)
{
    /* ZEROFILL columns arrive padded. */
    while (text.length > 1 && text.data[0] == '0' && isdigit((unsigned char)text.data[1]))
        span_take(&text, SPAN("0"));
    return json_scan_is_number(text) ? json_verbatim(text) : NULL;
}

static struct json_object *encode_binary(struct span bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.length, sodium_base64_VARIANT_ORIGINAL);
    char *text = sodium_bin2base64(NEW(char, size), size, (const unsigned char *)bytes.data,
                                   bytes.length, sodium_base64_VARIANT_ORIGINAL);
    struct json_object *string = json_text(span_of(text));
    free(text);
    return string;
}

static struct json_object *encode_datetime(struct span text)
{
    char *iso = span_copy(text);
    char *space = strchr(iso, ' ');
    if (space)
        *space = 'T';
    struct json_object *string = json_text(span_of(iso));
    free(iso);
    return string;
}

static struct json_object *encode_cell(const struct column *column, struct span cell)
{
    if (column_is_number(column))
        return encode_number(cell);
    if (column->kind == COLUMN_BINARY)
        return encode_binary(cell);
    if (column->kind == COLUMN_DATETIME)
        return encode_datetime(cell);
    /* MariaDB stores some text in a JSON column that is not JSON. That is served as a string. */
    if (column->kind == COLUMN_JSON && json_scan_is_value(cell, ROW_MAX_DEPTH - 1))
        return json_verbatim(span_trim(cell));
    return json_text(cell);
}

enum row_result row_encode(const struct table *table, const struct span *cells, struct buf *out)
{
    struct json_object *row = must_have(json_object_new_object());
    size_t start = out->length;
    size_t raw_bytes = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct span cell = column->is_published ? *cells++ : (struct span){0};
        if (!cell.data)
            continue;
        raw_bytes += cell.length;
        struct json_object *value = raw_bytes <= ROW_MAX_BYTES ? encode_cell(column, cell) : NULL;
        if (!value) {
            json_object_put(row);
            return raw_bytes > ROW_MAX_BYTES ? ROW_TOO_LARGE : ROW_MISDESCRIBED;
        }
        json_object_object_add_ex(row, column->field, value,
                                  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
    }
    json_add(out, row);
    if (out->length - start <= ROW_MAX_BYTES)
        return ROW_ENCODED;
    out->length = start;
    return ROW_TOO_LARGE;
}

static bool value_equals(struct span a, struct span b)
{
    if (span_equals(a, b))
        return true;
    char *texts[] = {span_copy(a), span_copy(b)};
    struct json_object *values[] = {json_tokener_parse(texts[0]), json_tokener_parse(texts[1])};
    bool is_equal = json_scan_is_number(a) && json_scan_is_number(b)
                        ? strtold(texts[0], NULL) == strtold(texts[1], NULL)
                        : values[0] && json_object_equal(values[0], values[1]);
    for (size_t i = 0; i < 2; i++) {
        json_object_put(values[i]);
        free(texts[i]);
    }
    return is_equal;
}

bool row_equals(struct span a, struct span b)
{
    struct json_scan left = json_scan_object(a, ROW_MAX_DEPTH);
    struct json_scan right = json_scan_object(b, ROW_MAX_DEPTH);
    while (json_scan_next(&left))
        if (!json_scan_next(&right) || !span_equals(left.name, right.name) ||
            !value_equals(left.value, right.value))
            return false;
    return !json_scan_next(&right);
}
