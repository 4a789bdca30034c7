#include "entity/entity.h"

#include "entity/id.h"

#include <xxhash.h>

struct entities *entities_new(const struct config *config)
{
    struct entities *entities = NEW(struct entities, 1);
    entities->count = config->entity_count;
    entities->items = NEW(struct entity, entities->count);
    for (size_t i = 0; i < entities->count; i++) {
        const char *name = config->entities[i].name;
        entities->items[i].config = &config->entities[i];
        entities->items[i].index = i;
        entities->named_count += !config->entities[i].is_built_in;
        entities->items[i].space = XXH3_64bits(name, strlen(name));
        entities->items[i].source = &entities->items[config->entities[i].source - config->entities];
    }
    entities->source_count = config->source_count;
    for (size_t i = entities->count; i-- > entities->source_count;) {
        struct entity *list = &entities->items[i];
        list->next_list = list->source->next_list;
        list->source->next_list = list;
    }
    return entities;
}

void entities_free(struct entities *entities)
{
    for (size_t i = 0; i < entities->count; i++)
        table_free(entities->items[i].table);
    free(entities->items);
    free(entities);
}

struct entity *entities_find(const struct entities *entities, struct span name)
{
    uint64_t space = XXH3_64bits(name.data, name.length);
    for (size_t i = 0; i < entities->count; i++)
        if (entities->items[i].space == space &&
            span_equals(name, span_of(entities->items[i].config->name)))
            return &entities->items[i];
    return NULL;
}

bool entities_check(const struct entities *entities, const struct entity *entity,
                    struct error *error)
{
    const struct relations *relations = &entity->config->relations;
    for (size_t i = 0; !entity_is_list(entity) && i < relations->count; i++) {
        const struct table *target = entities->items[relations->items[i].target].table;
        if (target &&
            !table_relate(entity->table, &relations->items[i], target, &(struct parts){0}, error))
            return false;
    }
    return id_check_set(entity->table, &entity->config->pin, error) ||
           failure(error, "pin has %s", error->text);
}

bool entity_shares_table(const struct entity *a, const struct entity *b)
{
    const struct table *tables[] = {a->source->table, b->source->table};
    return tables[0] && tables[1] ? strcmp(tables[0]->server_name, tables[1]->server_name) == 0
                                  : strcasecmp(a->config->table, b->config->table) == 0;
}

bool entity_fits_source(const struct entity *list)
{
    const struct table *own = list->table;
    const struct table *source = list->source->table;
    return own && source && strcmp(own->description, source->description) == 0;
}

bool entity_adopt(struct entity *entity, struct span description, struct error *error)
{
    struct table *current = entity->table;
    if (current && span_equals(description, span_of(current->description)))
        return true;
    struct table *table = table_new(entity->config, description, error);
    if (!table)
        return false;
    for (struct entity *list = entity; !entity_is_list(entity) && (list = list->next_list);)
        if (!entity_adopt(list, description, &(struct error){0}))
            continue; /* describing that list by itself will report the reason */
    do
        table->replaced = current;
    while (!atomic_compare_exchange_weak(&entity->table, &current, table));
    return true;
}
