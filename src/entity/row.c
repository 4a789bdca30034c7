#include "entity/row.h"

#include "base/json.h"
#include "base/json_scan.h"

#include <ctype.h>
#include <json.h>
#include <sodium.h>
#include <xxhash.h>

/* Appends one member. False if a numeric column holds something else. */
static bool add_cell(struct buf *out, const struct column *column, struct span cell)
{
    struct span name = buf_span(&column->member);
    if (column_is_number(column)) {
        /* ZEROFILL columns arrive padded. */
        while (cell.length > 1 && cell.data[0] == '0' && isdigit((unsigned char)cell.data[1]))
            span_take(&cell, SPAN("0"));
        json_add(out, name, cell);
        return json_scan_is_number(cell);
    }
    /* MariaDB lets a JSON column hold some text that is not JSON. That is served as a string. */
    if (column->kind == COLUMN_JSON && json_scan_is_value(cell, ROW_MAX_DEPTH - 1)) {
        json_add(out, name, span_trim(cell));
        return true;
    }
    char *text = NULL;
    if (column->kind == COLUMN_BINARY) {
        size_t size = sodium_base64_encoded_len(cell.length, sodium_base64_VARIANT_ORIGINAL);
        text = sodium_bin2base64(NEW(char, size), size, (const unsigned char *)cell.data,
                                 cell.length, sodium_base64_VARIANT_ORIGINAL);
    } else if (column->kind == COLUMN_DATETIME) {
        text = span_copy(cell);
        char *space = strchr(text, ' ');
        if (space)
            *space = 'T';
    }
    json_add_string(out, name, text ? span_of(text) : cell);
    free(text);
    return true;
}

enum row_result row_encode(const struct table *table, const struct span *cells, struct buf *out)
{
    json_open(out, JSON_UNNAMED, "{");
    size_t limit = out->length - 1 + ROW_MAX_BYTES;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct span cell = column->is_published ? *cells++ : (struct span){0};
        if (cell.length > ROW_MAX_BYTES || out->length > limit)
            return ROW_TOO_LARGE;
        if (cell.data && !add_cell(out, column, cell))
            return ROW_MISDESCRIBED;
    }
    json_close(out, "}");
    return out->length > limit ? ROW_TOO_LARGE : ROW_ENCODED;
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
    if (a.length && a.data[0] == '[') /* only shopcache writes a list */
        return span_equals(a, b);
    struct json_scan left = json_scan_object(a, ROW_MAX_DEPTH);
    struct json_scan right = json_scan_object(b, ROW_MAX_DEPTH);
    while (json_scan_next(&left))
        if (!json_scan_next(&right) || !span_equals(left.name, right.name) ||
            !value_equals(left.value, right.value))
            return false;
    return !json_scan_next(&right);
}

void row_find_values(struct span row, const struct parts *parts, struct span *values)
{
    size_t found = 0;
    memset(values, 0, parts->count * sizeof *values);
    for (struct json_scan scan = json_scan_object(row, ROW_MAX_DEPTH);
         found < parts->count && json_scan_next(&scan);) {
        for (size_t i = 0; i < parts->count; i++) {
            if (span_equals(scan.name, buf_span(&parts->columns[i]->member))) {
                values[i] = scan.value;
                found++;
            }
        }
    }
}

struct rows row_read_list(struct span value, size_t size)
{
    const char *comma = memrchr(value.data, ',', value.length);
    if (!comma)
        return (struct rows){.text = SPAN("")};
    size_t count = strtoul(comma + 1, NULL, 10); /* which stops at the bracket */
    return (struct rows){
        {value.data + 1, (size_t)(comma - value.data - 1)}, MIN(count, size), count > size};
}

bool row_is_list(struct span value, size_t size)
{
    size_t rows = 0;
    uint64_t count = 0;
    struct json_scan scan = json_scan_array(value, ROW_MAX_DEPTH + 1);
    while (json_scan_next(&scan) && scan.value.data[0] == '{')
        rows++;
    return !scan.problem && rows && value.data[0] == '[' &&
           span_to_unsigned(scan.value, size + 1, &count) && MIN(count, size) == rows &&
           !json_scan_next(&scan) && !scan.problem;
}

struct span row_take(struct rows *rows)
{
    /* The scan starts inside the array. */
    struct json_scan scan = {rows->text, .depth_left = ROW_MAX_DEPTH, .is_array = true};
    bool is_taken = json_scan_next(&scan);
    assert(is_taken);
    span_cut(&scan.rest, ',');
    rows->text = scan.rest;
    rows->count--;
    return scan.value;
}

uint64_t row_hash(struct span data)
{
    return XXH3_64bits(data.data, data.length);
}
