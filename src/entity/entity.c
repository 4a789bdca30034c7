#include "entity/entity.h"

#include "entity/id.h"
#include "entity/relation.h"

#include <xxhash.h>

static void add_inputs(struct entities *entities, struct entity *query)
{
    query->inputs = &entities->items[entities->slot_count];
    query->input_count = query->config->from.count;
    for (size_t i = 0; i < query->input_count; i++)
        query->inputs[i] = (struct entity){&query->config->inputs[i],
                                           query->index,
                                           query->space,
                                           entities->slot_count++,
                                           &entities->items[query->config->from.items[i].target],
                                           .inputs = &query->inputs[i],
                                           .input_count = 1};
}

struct entities *entities_new(const struct config *config)
{
    struct entities *entities = NEW(struct entities, 1);
    size_t slots = config->entity_count;
    for (size_t i = 0; i < config->entity_count; i++)
        slots += config->entities[i].from.count;
    *entities = (struct entities){NEW(struct entity, slots), config->source_count,
                                  .count = config->entity_count, config->entity_count};
    for (size_t i = 0; i < entities->count; i++) {
        const struct entity_config *own = &config->entities[i];
        entities->items[i] = (struct entity){own,
                                             i,
                                             XXH3_64bits(own->name, strlen(own->name)),
                                             i,
                                             &entities->items[own->source - config->entities],
                                             .inputs = &entities->items[i],
                                             .input_count = 1};
        entities->named_count += !own->is_built_in;
        if (own->kind == KIND_QUERY)
            add_inputs(entities, &entities->items[i]);
    }
    for (size_t i = slots; i-- > entities->source_count;) {
        struct entity *list = &entities->items[i];
        if (list->source != list) {
            list->next_list = list->source->next_list;
            list->source->next_list = list;
        }
    }
    return entities;
}

void entities_free(struct entities *entities)
{
    for (size_t i = 0; i < entities->slot_count; i++)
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
    const struct calls *relations = &entity->config->relations;
    for (size_t i = 0; entity->source == entity && i < relations->count; i++) {
        const struct table *target = entities->items[relations->items[i].target].table;
        if (target &&
            !relation_bind(entity->table, &relations->items[i], target, &(struct parts){0}, error))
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

/* Fills `inputs` with the tables of a query's inputs. False unless each fits its source. */
static bool find_inputs(const struct entity *query, const struct table **inputs)
{
    for (size_t i = 0; i < query->input_count; i++) {
        inputs[i] = query->inputs[i].table;
        if (!inputs[i] || !entity_fits_source(&query->inputs[i]))
            return false;
    }
    return true;
}

bool entity_fits_source(const struct entity *list)
{
    const struct table *own = list->table;
    const struct table *source = list->source->table;
    const struct table *inputs[SQL_MAX_INPUTS];
    if (own && list->config->kind == KIND_QUERY)
        return find_inputs(list, inputs) &&
               !strcmp(own->server_name, table_name_result(inputs, list->input_count).text);
    return own && source && strcmp(own->description, source->description) == 0;
}

static struct table *make_table(const struct entity *entity, struct span description,
                                struct error *error)
{
    const struct table *inputs[SQL_MAX_INPUTS];
    if (entity->config->kind != KIND_QUERY)
        return table_new(entity->config, description, error);
    return find_inputs(entity, inputs) || failure(error, "a table of its inputs cannot be read")
               ? table_new_result(entity->config, description, inputs, error)
               : NULL;
}

bool entity_adopt(struct entity *entity, struct span description, struct error *error)
{
    struct table *current = entity->table;
    if (current && span_equals(description, span_of(current->description)))
        return true;
    struct table *table = make_table(entity, description, error);
    if (!table)
        return false;
    for (struct entity *list = entity; !entity_is_query(entity) && (list = list->next_list);)
        if (!entity_adopt(list, description, &(struct error){0}))
            continue; /* describing that list by itself will report the reason */
    do
        table->replaced = current;
    while (!atomic_compare_exchange_weak(&entity->table, &current, table));
    return true;
}
