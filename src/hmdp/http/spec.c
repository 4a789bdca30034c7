#include "hmdp/http/spec.h"

#include "hmdp/config/dialect.h"
#include "hmdp/http/search.h"
#include "http/fragment.h"
#include "http/paths.h"
#include "http/schemas.h"

/* NULL unless the client may use the shops' routes. */
static const struct item *find_shop(const struct catalog *catalog)
{
    const struct entity_config *config = dialect_find_shop(catalog->config);
    const struct item *shop = config ? &catalog->items[config - catalog->config->entities] : NULL;
    return shop && catalog_has_routes(shop) ? shop : NULL;
}

/* The table of /shop-type/list, or NULL unless the client may use that route. */
static const struct table *find_type_list(const struct catalog *catalog)
{
    const struct entity *list = entities_find(catalog->entities, SPAN(DIALECT_TYPES));
    return list && catalog->items[list->source->index].table ? list->table : NULL;
}

static bool can_search(const struct item *shop, const struct search *search)
{
    return !search_find_unpublished(shop->table, search);
}

static void add_orders(struct buf *out, const struct item *shop, enum search_kind kind,
                       bool can_be_near)
{
    bool by_comments = can_search(shop, &(struct search){kind, .order = ORDER_COMMENTS});
    bool by_score = can_search(shop, &(struct search){kind, .order = ORDER_SCORE});
    if (!by_comments && !by_score)
        return;
    json_open(out, JSON_UNNAMED, "{");
    fragment_add(out, "'name':'sortBy','in':'query'");
    json_open(out, JSON_NAME("schema"), "{");
    fragment_add(out, "'type':'string'");
    json_open(out, JSON_NAME("enum"), "[");
    if (by_comments)
        json_add_string(out, JSON_UNNAMED, SPAN("comments"));
    if (by_score)
        json_add_string(out, JSON_UNNAMED, SPAN("score"));
    if (can_be_near)
        json_add_string(out, JSON_UNNAMED, SPAN("distance"));
    json_close(out, "]}}");
}

static void add_degrees(struct buf *out, const char *name, const char *description, int most)
{
    fragment_add(out,
                 "{'name':'%s','in':'query','description':'%s','schema':"
                 "{'type':'number','format':'double','minimum':-%d,'maximum':%d}}",
                 name, description, most, most);
}

static void add_search(struct buf *out, const struct item *shop, enum search_kind kind)
{
    bool is_by_type = kind == SEARCH_BY_TYPE;
    bool can_be_near = is_by_type && can_search(shop, &(struct search){kind, .is_near = true});
    if (!can_search(shop, &(struct search){.kind = kind}))
        return;
    json_open(out, is_by_type ? JSON_NAME("/shop/of/type") : JSON_NAME("/shop/of/name"), "{");
    paths_open_read(out, shop, "find", is_by_type ? "ShopsByType" : "ShopsByName",
                    shop->config->readers == READERS_TOKEN);
    if (is_by_type)
        fragment_add(out, "{'name':'typeId','in':'query','required':true,"
                          "'schema':{'type':'integer','format':'int64','minimum':0}}");
    else
        fragment_add(out, "{'name':'name','in':'query','schema':{'type':'string','maxLength':%d}}",
                     SEARCH_MAX_NAME);
    fragment_add(out, "{'$ref':'#/components/parameters/Current'}");
    if (can_be_near) {
        add_degrees(out, "x", "A longitude. With y, finds the nearest shops", 180);
        add_degrees(out, "y", "A latitude", 90);
    }
    add_orders(out, shop, kind, can_be_near);
    paths_close_read(out, "Found", "Shops");
    json_close(out, "}");
}

void spec_add_paths(struct buf *out, const struct catalog *catalog)
{
    const struct item *shop = find_shop(catalog);
    const struct table *types = find_type_list(catalog);
    if (shop) {
        add_search(out, shop, SEARCH_BY_TYPE);
        add_search(out, shop, SEARCH_BY_NAME);
    }
    if (types) {
        json_open(out, JSON_NAME("/shop-type/list"), "{");
        paths_open_read(
            out, shop ? shop : &catalog->items[types->config->source - catalog->config->entities],
            "find", "ShopTypes", types->config->readers == READERS_TOKEN);
        paths_close_read(out, "Found", "Types");
        json_close(out, "}");
    }
}

static void add_shop_schemas(struct buf *out, const struct catalog *catalog,
                             const struct item *shop)
{
    fragment_add(out,
                 "'FoundShop':{'allOf':[{'$ref':'#/components/schemas/%sRow'},"
                 "{'type':'object','properties':{'distance':"
                 "{'type':'number','format':'double','description':'In metres'}}}]}",
                 shop->name);
    schemas_open_envelope(out, "Found", "Shops");
    fragment_add(out, "'type':'array','items':{'$ref':'#/components/schemas/FoundShop'}");
    schemas_close_envelope(out, catalog, false);
}

static void add_type_schemas(struct buf *out, const struct catalog *catalog,
                             const struct table *table)
{
    fragment_add(out, "'FoundType':{'type':'object'");
    schemas_add_row(out, table);
    json_close(out, "}");
    schemas_open_envelope(out, "Found", "Types");
    fragment_add(out, "'type':'array','items':{'$ref':'#/components/schemas/FoundType'}");
    schemas_close_envelope(out, catalog, false);
}

void spec_add_schemas(struct buf *out, const struct catalog *catalog)
{
    const struct item *shop = find_shop(catalog);
    const struct table *types = find_type_list(catalog);
    if (shop)
        add_shop_schemas(out, catalog, shop);
    if (types)
        add_type_schemas(out, catalog, types);
}
