#include "hmdp/entity/java_entry.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/json_scan.h"
#include "entity/datetime.h"
#include "entity/id.h"
#include "entity/row.h"

#include <json.h>

#define LONG_AGO 1

/* The members of one object, which may turn out to be a row or a wrapper around one. */
struct members {
    struct span *values; /* by column; empty where absent */
    struct span data;
    int64_t expires_at;
    bool invalidated;
};

static bool is_string(struct span value)
{
    return value.data[0] == '"';
}

static bool parse_integer(struct span text, int64_t *number)
{
    bool negative = span_take(&text, SPAN("-"));
    bool valid = span_to_id(text, number);
    *number = negative ? -*number : *number;
    return valid;
}

static int64_t read_expiry(struct span value, int64_t unit)
{
    int64_t instant = 0;
    bool valid =
        is_string(value)
            ? datetime_parse((struct span){value.data + 1, value.length - 2}, &instant)
            : parse_integer(value, &instant) && !__builtin_mul_overflow(instant, unit, &instant);
    return valid ? MAX(instant, LONG_AGO) : 0;
}

static bool read_members(struct members *members, const struct table *table, struct span object)
{
    const struct column *column = NULL;
    memset(members->values, 0, table->column_count * sizeof *members->values);
    struct json_scan scan = json_scan_object(object, ROW_MAX_DEPTH + 2);
    while (json_scan_next(&scan)) {
        column = table_find(table, scan.name, column);
        if (column && column->is_published)
            members->values[column - table->columns] = scan.value;
        if (span_equals(scan.name, SPAN("\"data\"")))
            members->data = scan.value;
        else if (span_equals(scan.name, SPAN("\"expireTime\"")))
            members->expires_at = read_expiry(scan.value, 1);
        else if (span_equals(scan.name, SPAN("\"expire_time\"")))
            members->expires_at = read_expiry(scan.value, SECOND);
        else if (span_equals(scan.name, SPAN("\"revoked\"")))
            members->invalidated |= span_equals(scan.value, SPAN("true"));
    }
    return !scan.problem;
}

static bool is_row(const struct members *members, const struct table *table, const char *id)
{
    struct span values[COLUMNS_MAX_PARTS] = {{"", 0}};
    for (size_t i = 0; i < table->key.count; i++)
        values[i] = members->values[table->key.columns[i] - table->columns];
    if (table_is_numbered(table))
        return span_equals(values[0], span_of(id));
    struct buf found = {0};
    struct error error;
    bool is_same = id_from_json(&found, table, &table->key, values, &error) == ID_MADE &&
                   strcmp(buf_text(&found), id) == 0;
    buf_free(&found);
    return is_same;
}

/* Appends, as ISO text, a date that Java wrote as milliseconds since the epoch. */
static bool add_epoch_date(struct buf *row, const struct column *column, struct span value)
{
    int64_t instant = 0;
    struct buf text = {0};
    if (!parse_integer(value, &instant) || !datetime_format(&text, instant, column->scale))
        return false;
    if (column->kind == COLUMN_DATE)
        text.length -= strlen("T00:00:00");
    json_add_string(row, buf_span(&column->member), buf_span(&text));
    buf_free(&text);
    return true;
}

/* Appends one member. False if the value is not of its column's type. */
static bool add_value(struct buf *row, const struct column *column, struct span value)
{
    if ((column->kind == COLUMN_DATETIME || column->kind == COLUMN_DATE) && !is_string(value))
        return add_epoch_date(row, column, value);
    json_add(row, buf_span(&column->member), value);
    if (column_is_number(column))
        return value.data[0] == '-' || (value.data[0] >= '0' && value.data[0] <= '9');
    return column->kind == COLUMN_JSON || is_string(value);
}

/* Copies each value's text as it is, which loses no digits and is fast. */
static enum entry_state assemble(struct buf *row, const struct table *table,
                                 const struct span *values)
{
    json_open(row, JSON_UNNAMED, "{");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!values[i].length || (values[i].data[0] == 'n' && column->kind != COLUMN_JSON))
            continue;
        if (!add_value(row, column, values[i]))
            return ENTRY_DAMAGED;
    }
    json_close(row, "}");
    return ENTRY_ROW;
}

struct trailer java_entry_trailer(uint64_t epoch)
{
    struct trailer trailer = {""};
    for (size_t i = 0; i < JAVA_ENTRY_TRAILER_LENGTH; i++)
        trailer.text[i] = epoch >> i & 1 ? '\t' : ' ';
    return trailer;
}

/* Removes the value's trailer, if it has one. Returns whether the value counts in this epoch. */
static bool take_trailer(struct entry *entry, struct span *value, struct epoch epoch)
{
    struct trailer trailer = java_entry_trailer(epoch.number);
    if (span_take_end(value, (struct span){trailer.text, JAVA_ENTRY_TRAILER_LENGTH}))
        return true;
    struct span end = *value;
    span_take_front(&end, end.length - MIN(end.length, JAVA_ENTRY_TRAILER_LENGTH));
    entry->lacks_epoch = span_take_any(&end, " \t").length < JAVA_ENTRY_TRAILER_LENGTH;
    return entry->lacks_epoch && !epoch.needs_scan;
}

enum entry_state java_entry_read(struct entry *entry, const struct table *table, const char *id,
                                 struct span value, struct epoch epoch)
{
    if (!take_trailer(entry, &value, epoch))
        return ENTRY_INVALIDATED;
    struct span values[table->column_count];
    struct members members = {.values = values};
    /* Under a hot key, a value with no expiry of its own would never be rebuilt. */
    entry->expires_at = entry->is_hot ? LONG_AGO : 0;
    if (!value.length)
        return ENTRY_NO_ROW;
    if (value.length > 2 * ROW_MAX_BYTES || !read_members(&members, table, value))
        return ENTRY_DAMAGED;
    if (is_row(&members, table, id))
        return assemble(&entry->row, table, values);

    entry->expires_at = members.expires_at;
    if (members.invalidated)
        return ENTRY_INVALIDATED;
    if (!members.expires_at)
        return ENTRY_DAMAGED;
    if (!members.data.length || span_equals(members.data, SPAN("null")))
        return ENTRY_NO_ROW;
    if (!read_members(&members, table, members.data) || !is_row(&members, table, id))
        return ENTRY_DAMAGED;
    return assemble(&entry->row, table, values);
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

bool java_entry_rows_equal(struct span a, struct span b)
{
    struct json_scan left = json_scan_object(a, ROW_MAX_DEPTH);
    struct json_scan right = json_scan_object(b, ROW_MAX_DEPTH);
    while (json_scan_next(&left))
        if (!json_scan_next(&right) || !span_equals(left.name, right.name) ||
            !value_equals(left.value, right.value))
            return false;
    return !json_scan_next(&right);
}

enum entry_form java_entry_form(struct span value)
{
    struct json_scan scan = json_scan_object(value, ROW_MAX_DEPTH + 1);
    bool has_expiry = false;
    bool has_fields = false;
    while (json_scan_next(&scan)) {
        if (span_equals(scan.name, SPAN("\"expireTime\"")) ||
            span_equals(scan.name, SPAN("\"expire_time\"")))
            has_expiry = true;
        else if (!span_equals(scan.name, SPAN("\"data\"")) &&
                 !span_equals(scan.name, SPAN("\"revoked\"")))
            has_fields = true;
    }
    if (scan.problem)
        return FORM_OTHER;
    if (has_fields)
        return FORM_BARE;
    return has_expiry ? FORM_WRAPPED : FORM_OTHER;
}
