#include "http/schemas.h"

#include "entity/relation.h"
#include "http/fragment.h"
#include "http/include.h"

#include <float.h>

/* What a schema of an entity's columns is for. */
enum use {
    USE_ROW,
    USE_NEW,
    USE_UPDATE,
    USE_PATCH
};

#define QUOTED_NUMBER "{'type':'string','pattern':'^-?[0-9]+([.][0-9]+)?$'}"

bool schemas_may_quote(const struct table *table, const struct column *column)
{
    return config_is_standard(table->config) &&
           (column->bits > DBL_MANT_DIG ||
            (column->kind == COLUMN_DECIMAL && column->precision > DBL_DIG));
}

/* "nullable" has an effect only beside a "type", so in an anyOf it goes on the first type. */
static void add_type(struct buf *out, const struct table *table, const struct column *column,
                     bool is_in_url, bool is_nullable)
{
    /* Times have no "format": a strict parser would refuse a zero date, or want a zone. */
    static const char *const types[] = {
        [COLUMN_INTEGER] = "'type':'integer','format':'int64'",
        [COLUMN_BIT] = "'type':'integer','format':'int64'",
        [COLUMN_DECIMAL] = "'type':'number'",
        [COLUMN_REAL] = "'type':'number','format':'double'",
        [COLUMN_TEXT] = "'type':'string'",
        [COLUMN_BINARY] = "'type':'string','format':'byte'",
        [COLUMN_JSON] = "'description':'Any JSON value'",
        [COLUMN_DATE] = "'type':'string','example':'2021-12-22'",
        [COLUMN_DATETIME] = "'type':'string','example':'2021-12-22T18:10:39'",
        [COLUMN_TIME] = "'type':'string','example':'18:10:39'",
        [COLUMN_INSTANT] = "'type':'string','example':'2021-12-22T18:10:39+08:00'",
    };
    const char *type = types[column->kind];
    if (column->bits && column->bits + column->is_unsigned <= 32)
        type = "'type':'integer','format':'int32'";
    else if (column->kind == COLUMN_BINARY && is_in_url)
        type = "'type':'string','description':'Base64, as in the row, or hexadecimal'";
    const char *null = is_nullable && column->kind != COLUMN_JSON ? ",'nullable':true" : "";
    if (schemas_may_quote(table, column))
        fragment_add(out, "'anyOf':[{%s%s}," QUOTED_NUMBER "]", type, null);
    else
        fragment_add(out, "%s%s", type, null);
}

void schemas_add_type(struct buf *out, const struct table *table, const struct column *column,
                      bool is_in_url)
{
    add_type(out, table, column, is_in_url, false);
}

static void add_column(struct buf *out, const struct table *table, const struct column *column,
                       enum use use)
{
    bool is_key = table_is_in_key(table, column);
    bool is_read_only = column->is_generated && !is_key;
    if (!column->is_published || (is_read_only && use != USE_ROW && use != USE_UPDATE))
        return;
    json_open(out, buf_span(&column->member), "{");
    bool sets_null = use == USE_PATCH || (use == USE_NEW && config_is_standard(table->config));
    add_type(out, table, column, false, sets_null && column->is_nullable && !is_key);
    if (column->length)
        json_add_integer(out, JSON_NAME("maxLength"), (int64_t)column->length);
    if (is_read_only)
        json_add_boolean(out, JSON_NAME("readOnly"), true);
    json_close(out, "}");
}

/*
 * Appends the members of a schema for what one id of `item` gives. A row that can be null takes an
 * anyOf, because "nullable" beside a $ref or an allOf does not overrule the row's own type.
 */
static void add_value(struct buf *out, const struct item *item, bool can_be_null)
{
    const char *row = item->source->name;
    if (config_has_pages(item->config))
        fragment_add(out, "'type':'array','items':{'$ref':'#/components/schemas/%sRow'}", row);
    else if (can_be_null)
        fragment_add(out,
                     "'anyOf':[{'$ref':'#/components/schemas/%sRow'},"
                     "{'type':'object','nullable':true,'enum':[null]}]",
                     row);
    else
        fragment_add(out, "'$ref':'#/components/schemas/%sRow'", row);
}

/* The fields of a row's schema so far. The first of two that have one name wins, as in the row. */
struct fields {
    struct buf *out;
    const struct catalog *catalog;
    struct texts names;
};

static bool is_new_field(struct fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->names.count; i++)
        if (strcmp(fields->names.items[i], name) == 0)
            return false;
    return texts_add(&fields->names, span_of(name));
}

static void add_relation(struct buf *out, const struct item *target, const char *label)
{
    fragment_add(out, "'%s':{", label);
    add_value(out, target, true);
    json_close(out, "}");
    if (target->config->total)
        fragment_add(out, "'%s" RELATION_TOTAL "':{'type':'integer','format':'int64'}", label);
    if (config_has_pages(target->config))
        fragment_add(out,
                     "'%s" RELATION_MORE
                     "':{'type':'boolean','description':'True if rows were left out'}",
                     label);
}

/* `depth` is how many flattened relations lead to the item, whose columns are then added too. */
static void add_relations(struct fields *fields, const struct item *item, size_t depth)
{
    const struct calls *relations = &item->config->relations;
    for (const struct column *column = item->table->columns;
         column < item->table->columns + item->table->column_count; column++)
        if (column->is_published && is_new_field(fields, column->field) && depth)
            add_column(fields->out, item->table, column, USE_ROW);
    for (int flat = 0; flat < 2 && depth < INCLUDE_MAX_DEPTH; flat++) {
        for (const struct call *each = relations->items; each < relations->items + relations->count;
             each++) {
            const struct item *target =
                each->is_flat == flat ? catalog_follow(fields->catalog, item, each) : NULL;
            if (target && flat)
                add_relations(fields, target, depth + 1);
            else if (target && is_new_field(fields, each->label))
                add_relation(fields->out, target, each->label);
        }
    }
}

static bool is_required(const struct table *table, const struct column *column, enum use use)
{
    bool is_key = table_is_in_key(table, column);
    switch (use) {
    case USE_ROW:
        return is_key || !column->is_nullable;
    case USE_NEW:
        return is_key ? !column->is_numbered && !column->has_default : column_is_required(column);
    default:
        return is_key && use == USE_UPDATE;
    }
}

/* Appends "required", and opens "properties" with the columns in it. */
static void open_properties(struct buf *out, const struct table *table, enum use use)
{
    bool is_open = false; /* an empty "required" is not valid */
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++) {
        if (!column->is_published || !is_required(table, column, use))
            continue;
        if (!is_open)
            json_open(out, JSON_NAME("required"), "[");
        is_open = true;
        json_add(out, JSON_UNNAMED, buf_span(&column->member));
    }
    if (is_open)
        json_close(out, "]");
    json_open(out, JSON_NAME("properties"), "{");
    for (size_t i = 0; i < table->column_count; i++)
        add_column(out, table, &table->columns[i], use);
}

void schemas_add_row(struct buf *out, const struct table *table)
{
    open_properties(out, table, USE_ROW);
    json_close(out, "}");
}

static void add_row(struct buf *out, const struct catalog *catalog, const struct item *item,
                    enum use use)
{
    static const char *const suffixes[] = {
        [USE_ROW] = "Row", [USE_NEW] = "New", [USE_UPDATE] = "Update", [USE_PATCH] = "Patch"};
    const struct table *table = item->table;
    fragment_add(out, "'%s%s':{'type':'object'", item->name, suffixes[use]);
    if (use == USE_PATCH)
        json_add_boolean(out, JSON_NAME("additionalProperties"), false);
    open_properties(out, table, use);
    struct fields fields = {out, .catalog = catalog};
    if (use == USE_ROW)
        add_relations(&fields, item, 0);
    texts_free(&fields.names);
    json_close(out, "}}");
}

void schemas_open_envelope(struct buf *out, const char *name, const char *suffix)
{
    fragment_add(out, "'%s%s':{'type':'object'", name, suffix);
    json_open(out, JSON_NAME("properties"), "{");
    fragment_add(out, "'success':{'type':'boolean'}");
    json_open(out, JSON_NAME("data"), "{");
}

void schemas_close_envelope(struct buf *out, const struct catalog *catalog, bool can_have_more)
{
    bool fails_with_200 = catalog->config->server.errors == ERRORS_200;
    json_close(out, "}");
    if (can_have_more)
        fragment_add(out, "'more':{'type':'boolean','description':'True if rows follow'}");
    if (fails_with_200)
        fragment_add(out, "'errorMsg':{'type':'string'}");
    json_close(out, "}");
    fragment_add(out, "'required':['success'%s]", fails_with_200 ? "" : ",'data'");
    json_close(out, "}");
}

void schemas_add_item(struct buf *out, const struct catalog *catalog, const struct item *item)
{
    if (item->is_reached)
        add_row(out, catalog, item, USE_ROW);
    if (!catalog_has_routes(item))
        return;
    if (catalog_may_write(catalog, item)) {
        add_row(out, catalog, item, USE_NEW);
        add_row(out, catalog, item, USE_UPDATE);
        add_row(out, catalog, item, USE_PATCH);
    }
    schemas_open_envelope(out, item->name, "Answer");
    add_value(out, item, false);
    if (item->config->total) { /* which leaves its own braces open, in place of those of the data */
        json_close(out, "}");
        fragment_add(out, "'total':{'type':'integer','format':'int64'");
    }
    schemas_close_envelope(out, catalog, config_has_pages(item->config));
    if (!item->table->id.count || item->config->kind == KIND_QUERY)
        return;
    schemas_open_envelope(out, item->name, "Batch");
    fragment_add(out, "'type':'array'");
    json_open(out, JSON_NAME("items"), "{");
    add_value(out, item, true);
    json_close(out, "}");
    schemas_close_envelope(out, catalog, config_has_pages(item->config));
}

void schemas_add_shared(struct buf *out, const struct catalog *catalog)
{
    fragment_add(out, "'Failure':{'type':'object','required':['success','errorMsg'],'properties':"
                      "{'success':{'type':'boolean'},'errorMsg':{'type':'string'}}}");
    if (catalog->access != ACCESS_OWNER)
        return;
    fragment_add(out, "'Done':{'type':'object','required':['success'],'properties':"
                      "{'success':{'type':'boolean'},'errorMsg':{'type':'string'}}}");
    schemas_open_envelope(out, "Created", "Number");
    fragment_add(out, "'type':'integer','format':'int64'");
    schemas_close_envelope(out, catalog, false);
    schemas_open_envelope(out, "Created", "Big");
    fragment_add(out, "'anyOf':[{'type':'integer','format':'int64'}," QUOTED_NUMBER "]");
    schemas_close_envelope(out, catalog, false);
    schemas_open_envelope(out, "Created", "Key");
    fragment_add(out, "'type':'string','description':'The key, encoded as in a URL'");
    schemas_close_envelope(out, catalog, false);
}
