#include "entity/body.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/row.h"

#include <ctype.h>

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

/* Is `typed` equal to `name`, ignoring letter case, underscores and hyphens? */
static bool is_like(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        typed += strspn(typed, "_-");
        name += strspn(name, "_-");
        if (!*name || tolower((unsigned char)*typed) != tolower((unsigned char)*name))
            return !*name && !*typed;
    }
}

static bool refuse_unknown(const struct table *table, struct span member, struct error *error)
{
    struct buf typed = {0};
    const char *meant = NULL;
    json_unquote(&typed, member);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_published && is_like(buf_text(&typed), table->columns[i].field))
            meant = table->columns[i].field;
    buf_free(&typed);
    failure(error, "there is no field %.*s", (int)MIN(member.length, 80), member.data);
    return meant && failure(error, "%s; write \"%s\"", error->text, meant);
}

static bool add_field(struct body *body, const struct table *table, const struct column *column,
                      struct span json, struct error *error)
{
    if (!column->is_published)
        return failure(error, "is not among the columns that are served");
    if (body_field(body, column))
        return failure(error, "is given twice");
    struct field *field = &body->fields[body->count++];
    *field = (struct field){column, .is_null = span_equals(json, SPAN("null")),
                            .is_merged = body->kind == BODY_PATCH && json.data[0] == '{'};
    return field->is_null || field_read(field, table_is_in_key(table, column), json, error);
}

bool body_parse(struct body *body, const struct table *table, struct span text, enum body_kind kind,
                struct error *error)
{
    *body = (struct body){kind, .fields = NEW(struct field, table->column_count)};
    bool is_lenient = kind != BODY_PATCH && !config_is_standard(table->config);
    const struct column *column = NULL;
    struct json_scan scan = json_scan_object(text, JSON_MAX_DEPTH);
    while (json_scan_next(&scan)) {
        column = table_find(table, scan.name, column);
        if (!column && !is_lenient)
            return refuse_unknown(table, scan.name, error);
        bool is_key = column && table_is_in_key(table, column);
        /* A POST's "id": null asks for a new id. */
        bool skips_null = is_lenient || (is_key && kind != BODY_PATCH);
        if (!column || (column->is_generated && !is_key) ||
            (skips_null && span_equals(scan.value, SPAN("null"))))
            continue;
        if (!add_field(body, table, column, scan.value, error))
            return failure(error, "%s %s", column->field, error->text);
    }
    return !scan.problem || body_check_syntax(text, error);
}

void body_compare(struct body *body, const struct table *table, struct span row)
{
    if (!row.length)
        return;
    struct span *stored = NEW(struct span, table->column_count);
    const struct column *column = NULL;
    for (struct json_scan scan = json_scan_object(row, ROW_MAX_DEPTH); json_scan_next(&scan);)
        if ((column = table_find(table, scan.name, column)))
            stored[column - table->columns] = scan.value;
    for (struct field *field = body->fields; field < body->fields + body->count; field++) {
        struct span value = stored[field->column - table->columns];
        if (field->is_null) /* a JSON column can hold a JSON null, which only PATCH removes */
            field->is_unchanged =
                !value.length || (body->kind == BODY_PUT && span_equals(value, SPAN("null")));
        else if (value.length)
            field_compare(field, value, config_is_standard(table->config));
    }
    free(stored);
}

bool body_check_changes(const struct body *body, struct error *error)
{
    for (const struct field *field = body->fields; field < body->fields + body->count; field++) {
        if (field->is_unchanged)
            continue;
        if (field->is_null && body->kind == BODY_PUT)
            return failure(
                error,
                "%s is null, but PUT does not set NULL; use PATCH for that, or leave the field out",
                field->column->field);
        if (!field_check_fit(field, error))
            return failure(error, "%s %s", field->column->field, error->text);
    }
    return true;
}

void body_free(struct body *body)
{
    for (size_t i = 0; i < body->count; i++)
        buf_free(&body->fields[i].value);
    free(body->fields);
}
