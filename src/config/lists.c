#include "config/lists.h"

#include <stdio.h>
#include <xxhash.h>

static int by_kind_and_line(const void *left, const void *right)
{
    const struct entity_config *a = left;
    const struct entity_config *b = right;
    int order = (a->kind != KIND_ENTITY) - (b->kind != KIND_ENTITY);
    return order ? order : a->line - b->line;
}

static uint64_t hash_texts(const struct texts *texts, uint64_t hash)
{
    for (size_t i = 0; i < texts->count; i++)
        hash = XXH3_64bits_withSeed(texts->items[i], strlen(texts->items[i]), hash);
    return hash + texts->count;
}

/* The name starts with the entity's, so a Redis ACL for an entity's keys also covers its lists. */
static void set_stored_name(struct entity_config *entity)
{
    const char *where = entity->where.sql ? entity->where.sql : "";
    uint64_t numbers = (uint64_t)entity->limit << 32 | entity->order.descending;
    uint64_t hash = XXH3_64bits_withSeed(where, strlen(where), numbers);
    hash = hash_texts(&entity->order.columns, hash_texts(&entity->by, hash));
    char *end = stpcpy(entity->stored_name, entity->source->name);
    if (entity->kind != KIND_ENTITY || *where)
        sprintf(end, ":%s@%012" PRIx64, entity->kind == KIND_ENTITY ? "" : entity->name,
                hash >> 16);
}

void lists_inherit(struct entity_config *list, const struct entity_config *source)
{
    struct entity_config own = *list;
    *list = *source;
    memcpy(list->name, own.name, sizeof own.name);
    list->kind = own.kind;
    list->line = own.line;
    list->entity = own.entity;
    list->by = own.by;
    list->order = own.order;
    list->limit = own.kind == KIND_LOOKUP ? 1 : own.limit;
    list->pin = own.pin;
    list->writable = false;
    list->route = own.route == LISTS_INHERITED ? source->route : own.route;
    list->layout = LAYOUT_SPLIT;
    set_stored_name(list);
}

static bool link_list(const struct config *config, struct entity_config *list, struct error *error)
{
    const struct entity_config *source = config_find(config, list->entity);
    if (!source || source->kind != KIND_ENTITY)
        return failure(error, "[%s %s] has entity = %s, but there is no [entity %s]",
                       config_kind_name(list), list->name, list->entity, list->entity);
    lists_inherit(list, source);
    return true;
}

static bool link_relations(const struct config *config, const struct entity_config *entity,
                           struct error *error)
{
    for (size_t i = 0; i < entity->relations.count; i++) {
        struct relation *relation = &entity->relations.items[i];
        const struct entity_config *target = config_find(config, relation->name);
        if (!target)
            return failure(error,
                           "[entity %s] has a relation to %s, which is no entity, list or "
                           "lookup of this file",
                           entity->name, relation->name);
        relation->target = (size_t)(target - config->entities);
        /* Only MySQL knows how many columns a primary key has. */
        size_t parts = target->kind == KIND_ENTITY ? target->key.count : target->by.count;
        if (relation->columns.count != parts && (parts || target->kind != KIND_ENTITY))
            return failure(error,
                           "[entity %s] gives its relation %s %zu columns, but [%s %s] takes "
                           "%zu",
                           entity->name, relation->field, relation->columns.count,
                           config_kind_name(target), target->name, parts);
    }
    return true;
}

bool lists_link(struct config *config, int *line, struct error *error)
{
    qsort(config->entities, config->entity_count, sizeof *config->entities, by_kind_and_line);
    for (size_t i = 0; i < config->entity_count; i++) {
        struct entity_config *entity = &config->entities[i];
        *line = entity->line;
        if (entity->kind == KIND_ENTITY) {
            entity->source = entity;
            config->source_count++;
            set_stored_name(entity);
        }
        if (!(entity->kind == KIND_ENTITY ? link_relations(config, entity, error)
                                          : link_list(config, entity, error)))
            return false;
    }
    *line = 0;
    return true;
}
