#include "http/paths.h"

#include "base/json_scan.h"
#include "http/fragment.h"
#include "http/include.h"
#include "http/schemas.h"
#include "http/url.h"

#include <ctype.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define FAILURE "'default':{'$ref':'#/components/responses/Failure'}"

/*
 * Can this part of the key give its field's name to a path parameter? The name must be a plain word
 * that collides with no other parameter of the operations.
 */
static bool can_name_parameter(const struct parts *id, size_t part)
{
    static const char *const others[] = {"include", "current", "size", "IfMatch", "IfNoneMatch"};
    const char *field = id->columns[part]->field;
    uint64_t likeness = catalog_likeness(field);
    bool can = id->columns[part]->is_published && isalpha((unsigned char)*field) &&
               !field[strspn(field, LETTERS "0123456789_")];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        can &= likeness != catalog_likeness(others[i]);
    for (size_t i = 0; i < part; i++)
        can &= !id->columns[i]->is_published || likeness != catalog_likeness(id->columns[i]->field);
    /* Names such as key2 are reserved: they are the fallback for parts that cannot be named. */
    return can && (strncasecmp(field, "key", 3) != 0 || !field[3] ||
                   field[3 + strspn(field + 3, "0123456789_")]);
}

static void add_parameter_name(struct buf *out, const struct parts *id, size_t part)
{
    if (can_name_parameter(id, part))
        buf_add(out, span_of(id->columns[part]->field));
    else
        buf_printf(out, "key%zu", part + 1);
}

/* Opens "/film_actor/{actorId},{filmId}", and declares those parameters. */
static void open_keyed_path(struct buf *out, const struct item *item)
{
    const struct parts *id = &item->table->id;
    fragment_add(out, "'/%s", item->config->name);
    for (size_t i = 0; i < id->count; i++) {
        buf_add(out, i ? SPAN(",{") : SPAN("/{"));
        add_parameter_name(out, id, i);
        buf_add(out, SPAN("}"));
    }
    buf_add(out, SPAN("\":{"));
    json_open(out, JSON_NAME("parameters"), "[");
    for (size_t i = 0; i < id->count; i++) {
        fragment_add(out, "{'in':'path','required':true,'name':'");
        add_parameter_name(out, id, i);
        buf_add(out, SPAN("\""));
        json_open(out, JSON_NAME("schema"), "{");
        schemas_add_type(out, item->table, id->columns[i], true);
        json_close(out, "}}");
    }
    json_close(out, "]");
}

static void open_operation(struct buf *out, const char *method, const struct item *item,
                           const char *verb, const char *noun, bool needs_token)
{
    fragment_add(out, "'%s':{", method);
    fragment_add(out, "'operationId':'%s%s','tags':['%s']", verb, noun, item->source->name);
    if (needs_token)
        fragment_add(out, "'security':[{'bearer':[]}]");
}

void paths_open_read(struct buf *out, const struct item *item, const char *verb, const char *noun,
                     bool needs_token)
{
    open_operation(out, "get", item, verb, noun, needs_token);
    json_open(out, JSON_NAME("parameters"), "[");
}

void paths_close_read(struct buf *out, const char *name, const char *suffix)
{
    fragment_add(out, "{'$ref':'#/components/parameters/IfNoneMatch'}");
    json_close(out, "]");
    fragment_add(out,
                 "'responses':{'200':{'description':'OK',"
                 "'headers':{'ETag':{'$ref':'#/components/headers/ETag'}},"
                 "'content':{'application/json':{'schema':"
                 "{'$ref':'#/components/schemas/%s%s'}}}},"
                 "'304':{'description':'Not modified'}," FAILURE "}",
                 name, suffix);
    json_close(out, "}");
}

static void add_include(struct buf *out, const struct catalog *catalog, const struct item *item)
{
    const struct calls *relations = &item->config->relations;
    bool has_any = false;
    for (size_t i = 0; !has_any && i < relations->count; i++)
        has_any = catalog_follow(catalog, item, &relations->items[i]);
    if (has_any)
        fragment_add(out, "{'$ref':'#/components/parameters/Include'}");
}

/* Declares `sort` and a query's parameters, but the required ones only if they are in no path. */
static void add_arguments(struct buf *out, const struct item *item, bool has_required)
{
    const struct entity_config *config = item->config;
    for (size_t i = 0; i < config->params.count; i++) {
        const struct param *param = &config->params.items[i];
        if (!param->is_optional && !has_required)
            continue;
        fragment_add(out, "{'name':'%s','in':'query','required':%s", param->name,
                     param->is_optional ? "false" : "true");
        json_open(out, JSON_NAME("schema"), "{");
        schemas_add_type(out, item->table, &item->table->param_columns[i], true);
        if (param->initial)
            (param->type <= PARAM_DECIMAL && json_scan_is_number(span_of(param->initial))
                 ? json_add
                 : json_add_string)(out, JSON_NAME("default"), span_of(param->initial));
        json_close(out, "}}");
    }
    if (!config->sorts.count)
        return;
    fragment_add(out, "{'name':'sort','in':'query','schema':{'type':'string','enum':[");
    for (size_t i = 0; i < config->sorts.count; i++)
        json_add_string(out, JSON_UNNAMED, span_of(config->sorts.items[i].name));
    json_close(out, "]}}");
}

static void add_read(struct buf *out, const struct catalog *catalog, const struct item *item,
                     const char *verb, bool has_required)
{
    const struct entity_config *config = item->config;
    paths_open_read(out, item, verb, item->name, config->readers == READERS_TOKEN);
    add_arguments(out, item, has_required);
    if (config_has_pages(config))
        fragment_add(out,
                     "{'$ref':'#/components/parameters/Current'},{'name':'size','in':'query',"
                     "'schema':{'type':'integer','minimum':1,'maximum':%d,'default':%d}}",
                     (int)config->limit, (int)config->limit);
    add_include(out, catalog, item);
    paths_close_read(out, item->name, "Answer");
}

static void add_batch(struct buf *out, const struct catalog *catalog, const struct item *item)
{
    const struct parts *id = &item->table->id;
    paths_open_read(out, item, "batch", item->name, item->config->readers == READERS_TOKEN);
    json_open(out, JSON_UNNAMED, "{");
    fragment_add(out, "'name':'id','in':'query','required':true");
    if (id->count > 1)
        fragment_add(out, "'allowReserved':true,'description':"
                          "'Each key as in a path: its parts percent-encoded, with bare commas'");
    json_open(out, JSON_NAME("schema"), "{");
    fragment_add(out, "'type':'array','minItems':1,'maxItems':%d", URL_MAX_IDS);
    json_open(out, JSON_NAME("items"), "{");
    if (id->count > 1)
        fragment_add(out, "'type':'string'");
    else
        schemas_add_type(out, item->table, id->columns[0], true);
    json_close(out, "}}}");
    add_arguments(out, item, false);
    add_include(out, catalog, item);
    paths_close_read(out, item->name, "Batch");
}

/* `body` is the suffix of the body's schema, or NULL. */
static void add_write(struct buf *out, const struct item *item, const char *method,
                      const char *verb, const char *body)
{
    open_operation(out, method, item, verb, item->name, true);
    if (body)
        fragment_add(out,
                     "'requestBody':{'required':true,'content':{'application/json':"
                     "{'schema':{'$ref':'#/components/schemas/%s%s'}}}}",
                     item->name, body);
    if (strcmp(method, "post") == 0)
        fragment_add(out,
                     "'responses':{'200':{'$ref':'#/components/responses/Created%s'}," FAILURE "}",
                     !table_is_numbered(item->table)                               ? "Key"
                     : schemas_may_quote(item->table, item->table->key.columns[0]) ? "Big"
                                                                                   : "Number");
    else
        fragment_add(out, "'parameters':[{'$ref':'#/components/parameters/IfMatch'},{'$ref':'#/"
                          "components/parameters/IfNoneMatch'}],"
                          "'responses':{'200':{'$ref':'#/components/responses/Done'},"
                          "'412':{'$ref':'#/components/responses/Failure'}," FAILURE "}");
    json_close(out, "}");
}

void paths_add_item(struct buf *out, const struct catalog *catalog, const struct item *item)
{
    if (!catalog_has_routes(item))
        return;
    bool is_writable = catalog_may_write(catalog, item);
    fragment_add(out, "'/%s':{", item->config->name);
    if (item->table->id.count) {
        if (item->config->kind == KIND_QUERY)
            add_read(out, catalog, item, "find", true);
        else
            add_batch(out, catalog, item);
        if (is_writable) {
            add_write(out, item, "put", "update", "Update");
            add_write(out, item, "post", "create", "New");
        }
        json_close(out, "}");
        open_keyed_path(out, item);
    }
    add_read(out, catalog, item, "get", false);
    if (is_writable) {
        add_write(out, item, "patch", "patch", "Patch");
        add_write(out, item, "delete", "delete", NULL);
    }
    json_close(out, "}");
}

static void add_response(struct buf *out, const char *schema, const char *description)
{
    fragment_add(out,
                 "'%s':{'description':'%s','content':{'application/json':"
                 "{'schema':{'$ref':'#/components/schemas/%s'}}}}",
                 schema, description, schema);
}

static void add_header(struct buf *out, const char *name, const char *header,
                       const char *description)
{
    fragment_add(out,
                 "'%s':{'name':'%s','in':'header','description':'%s',"
                 "'schema':{'type':'string'}}",
                 name, header, description);
}

void paths_add_components(struct buf *out, const struct catalog *catalog)
{
    fragment_add(out, "'securitySchemes':{'bearer':{'type':'http','scheme':'bearer'}},"
                      "'headers':{'ETag':{'schema':{'type':'string'}}}");

    json_open(out, JSON_NAME("parameters"), "{");
    fragment_add(out,
                 "'Current':{'name':'current','in':'query','description':'The page',"
                 "'schema':{'type':'integer','minimum':1,'default':1}},"
                 "'Include':{'name':'include','in':'query','explode':false,'description':"
                 "'Relations to add to each row, by field. Dots lead on, through %d at most',"
                 "'schema':{'type':'array','items':{'type':'string'}}}",
                 INCLUDE_MAX_DEPTH);
    add_header(out, "IfNoneMatch", "If-None-Match",
               "A read gives 304, and a write 412, if the row has this ETag");
    if (catalog->access == ACCESS_OWNER)
        add_header(out, "IfMatch", "If-Match",
                   "412 unless the row has this ETag, as read without include");
    json_close(out, "}");

    json_open(out, JSON_NAME("responses"), "{");
    add_response(out, "Failure", "A failure, such as 404 for a row that is absent");
    if (catalog->access == ACCESS_OWNER) {
        add_response(out, "Done", "The change has been made");
        add_response(out, "CreatedNumber", "The id of the new row");
        add_response(out, "CreatedBig", "The id of the new row");
        add_response(out, "CreatedKey", "The key of the new row");
    }
    json_close(out, "}");
}
