#include "entity/row.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/datetime.h"
#include "entity/document.h"
#include "entity/number.h"

#include <sodium.h>
#include <xxhash.h>

static bool add_number(struct buf *out, bool quotes_numbers, const struct column *column,
                       struct span cell)
{
    cell = number_without_leading_zeros(cell); /* ZEROFILL columns arrive padded */
    if (!json_scan_is_number(cell))
        return false;
    bool is_quoted =
        quotes_numbers && column->kind != COLUMN_REAL && !number_survives_javascript(cell);
    (is_quoted ? json_add_string : json_add)(out, buf_span(&column->member), cell);
    return true;
}

static bool add_instant(struct buf *out, const struct column *column, struct span cell)
{
    json_add(out, buf_span(&column->member), SPAN("\""));
    bool is_instant = datetime_add_zoned(out, cell);
    buf_add(out, SPAN("\""));
    return is_instant;
}

/* Appends one member. False if the cell is not of the column's type. */
static bool add_cell(struct buf *out, bool quotes_numbers, const struct column *column,
                     struct span cell)
{
    struct span name = buf_span(&column->member);
    if (column_is_number(column))
        return add_number(out, quotes_numbers, column, cell);
    if (column->kind == COLUMN_INSTANT)
        return add_instant(out, column, cell);
    /* MariaDB lets a JSON column hold some text that is not JSON. That is served as a string. */
    if (column->kind == COLUMN_JSON && json_scan_is_value(cell, ROW_MAX_DEPTH - 1)) {
        json_add(out, name, SPAN(""));
        (quotes_numbers ? document_quote_numbers : buf_add)(out, span_trim(cell));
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

static enum row_result encode(const struct table *table, const struct span *cells,
                              bool quotes_numbers, struct buf *out)
{
    json_open(out, JSON_UNNAMED, "{");
    size_t limit = out->length - 1 + ROW_MAX_BYTES;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct span cell = column->is_published ? *cells++ : (struct span){0};
        if (cell.length > ROW_MAX_BYTES || out->length > limit)
            return ROW_TOO_LARGE;
        if (cell.data && !add_cell(out, quotes_numbers, column, cell))
            return ROW_MISDESCRIBED;
    }
    json_close(out, "}");
    return out->length > limit ? ROW_TOO_LARGE : ROW_ENCODED;
}

enum row_result row_encode(const struct table *table, const struct span *cells, struct buf *out)
{
    return encode(table, cells, config_is_standard(table->config), out);
}

enum row_result row_encode_as_stored(const struct table *table, const struct span *cells,
                                     struct buf *out)
{
    return encode(table, cells, false, out);
}

void row_find_values(struct span row, const struct parts *parts, struct span *values)
{
    size_t found = 0;
    for (size_t i = 0; i < parts->count; i++) {
        values[i] = (struct span){0};
        found += !parts->columns[i];
    }
    for (struct json_scan scan = json_scan_object(row, ROW_MAX_DEPTH);
         found < parts->count && json_scan_next(&scan);) {
        for (size_t i = 0; i < parts->count; i++) {
            if (parts->columns[i] && span_equals(scan.name, buf_span(&parts->columns[i]->member))) {
                values[i] = scan.value;
                found++;
            }
        }
    }
}

void row_close_list(struct buf *value, struct rows rows)
{
    json_open(value, JSON_UNNAMED, "[");
    buf_printf(value, "%zu,%d,%zu]]", rows.count, rows.has_more, rows.total);
}

struct rows row_read_list(struct span value)
{
    char *end = memrchr(value.data, '[', value.length);
    if (!end)
        return (struct rows){.text = SPAN("")};
    struct rows rows = {.text = {value.data + 1, (size_t)(end - value.data - 1)}};
    rows.count = strtoul(end + 1, &end, 10);
    rows.text.length -= rows.count ? strlen(",") : 0;
    rows.has_more = end[1] == '1';
    rows.total = strtoul(end + strlen(",1,"), NULL, 10);
    return rows;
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
