#include "hmdp/config/dialect.h"

#include "config/lists.h"

/* The largest page_size, so that the first pages of a type share one entry. */
#define BY_TYPE_LIMIT 100
#define NAME_PAGE 10
#define TYPES_LIMIT 1000

#define TEXTS(...)                                                                                 \
    {                                                                                              \
        (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))                   \
    }

/* In the order of enum search_order. */
static struct sort sorts[] = {{"comments", .order = {TEXTS("comments"), 1}},
                              {"score", .order = {TEXTS("score"), 1}}};
static struct param name_params[] = {{"name", .type = PARAM_TEXT}};
static struct param place_params[] = {{"x", .type = PARAM_DECIMAL}, {"y", .type = PARAM_DECIMAL}};

static const struct entity_config shop_lists[] = {
    {DIALECT_BY_TYPE, .by = TEXTS("type_id"), .limit = BY_TYPE_LIMIT},
    {DIALECT_BY_COMMENTS, .by = TEXTS("type_id"), .order = {TEXTS("comments"), 1},
     .limit = BY_TYPE_LIMIT},
    {DIALECT_BY_SCORE, .by = TEXTS("type_id"), .order = {TEXTS("score"), 1},
     .limit = BY_TYPE_LIMIT},
    {DIALECT_BY_NAME, .is_search = true, .params = {name_params, COUNT_OF(name_params)},
     .limit = NAME_PAGE},
    {DIALECT_NEARBY, .is_search = true, .by = TEXTS("type_id"),
     .params = {place_params, COUNT_OF(place_params)}},
};

static const struct texts type_columns = TEXTS("id", "name", "icon", "sort");
static const struct entity_config type_list = {DIALECT_TYPES, .shown = &type_columns,
                                               .order = {TEXTS("sort"), 0}, .limit = TYPES_LIMIT};

static_assert(COUNT_OF(shop_lists) + 1 == CONFIG_BUILT_IN_COUNT, "each needs room in a config");

int64_t dialect_by_name(const char *name)
{
    return strcmp(name, DIALECT_SHOP) == 0 ? DIALECT_HMDP : DIALECT_STANDARD;
}

bool dialect_settle(struct config *config, struct entity_config *entity, bool sets_dialect,
                    bool sets_layout, struct error *error)
{
    if (!sets_dialect)
        entity->dialect = sets_layout ? DIALECT_HMDP : dialect_by_name(entity->name);
    if (config_is_always_hot(entity) && config_is_standard(entity))
        return failure(error,
                       "[entity %s] cannot have both dialect = standard and layout = logical: only "
                       "the hm-dianping dialect shares its entries with Java",
                       entity->name);
    if (config_is_always_hot(entity) && entity->where.sql)
        return failure(error,
                       "[entity %s] cannot have both where and layout = logical: Java would "
                       "fill its entries without the filter",
                       entity->name);
    const char *zone = entity->time_zone;
    if (zone && config->time_zone && strcmp(zone, config->time_zone) != 0)
        return failure(error, "the entities of one file have to agree on time_zone");
    config->time_zone = zone ? zone : config->time_zone;
    return true;
}

const struct entity_config *dialect_find_shop(const struct config *config)
{
    const struct entity_config *shop = config_find(config, DIALECT_SHOP);
    return shop && shop->kind == KIND_ENTITY && !config_is_standard(shop) ? shop : NULL;
}

static void add_list(struct config *config, const struct entity_config *built_in,
                     const struct entity_config *source)
{
    struct entity_config *list = &config->entities[config->entity_count++];
    *list = *built_in;
    list->kind = KIND_LIST;
    list->limit = list->limit ? list->limit : source->page_size;
    list->sorts = (struct sorts){sorts, list->is_search ? COUNT_OF(sorts) : 0};
    lists_inherit(list, source);
    list->is_built_in = true;
    list->relations = (struct calls){0};
}

/* The first entity with a route whose table is the shops' with _type added, or NULL. */
static const struct entity_config *find_types(const struct config *config,
                                              const struct entity_config *shop)
{
    for (size_t i = 0; i < config->source_count; i++) {
        struct span table = span_of(config->entities[i].table);
        if (config->entities[i].route && span_take(&table, span_of(shop->table)) &&
            span_equals(table, SPAN("_type")))
            return &config->entities[i];
    }
    return NULL;
}

void dialect_add_lists(struct config *config)
{
    const struct entity_config *shop = dialect_find_shop(config);
    const struct entity_config *types = shop ? find_types(config, shop) : NULL;
    for (size_t i = 0; shop && i < COUNT_OF(shop_lists); i++)
        add_list(config, &shop_lists[i], shop);
    if (types)
        add_list(config, &type_list, types);
}
