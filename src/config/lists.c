#include "config/lists.h"

#include <stdio.h>
#include <xxhash.h>

static uint64_t hash_texts(const struct texts *texts, uint64_t hash)
{
    for (size_t i = 0; i < texts->count; i++)
        hash = hash_text(hash, texts->items[i]);
    return hash + texts->count;
}

/* Hashes what decides the result of an id, besides the tables' descriptions. */
static uint64_t hash_query(const struct entity_config *query, uint64_t hash)
{
    int64_t numbers[] = {query->limit, query->rows, query->total, query->clock};
    hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    hash = hash_text(hash_text(hash, query->sql.text.rewritten), query->order_text.rewritten);
    for (size_t i = 0; i < query->sorts.count; i++) {
        const struct sort *sort = &query->sorts.items[i];
        hash = hash_text(hash_text(hash, sort->name), sort->sql.rewritten);
        hash = hash_texts(&sort->order.columns, hash + sort->order.descending);
    }
    for (size_t i = 0; i < query->params.count; i++) {
        const struct param *param = &query->params.items[i];
        hash = hash_text(hash_text(hash + param->type, param->name) + param->is_optional,
                         param->initial);
        hash += !param->initial;
    }
    for (size_t i = 0; i < query->from.count; i++)
        hash = hash_text(hash_text(hash, query->inputs[i].table), query->inputs[i].where.sql);
    return calls_hash(&query->from, hash);
}

/* A list's name starts with its entity's, so a Redis ACL for an entity's keys covers its lists. */
void lists_name_keys(struct entity_config *entity)
{
    uint64_t hash = hash_text(entity->order.descending, entity->where.sql);
    hash = hash_texts(&entity->order.columns, hash_texts(&entity->by, hash));
    char *end = stpcpy(entity->stored_name, entity->source->name);
    if (entity->kind != KIND_ENTITY)
        hash = hash_query(entity, hash);
    if (entity->kind != KIND_ENTITY || entity->where.sql)
        sprintf(end, ":%s@%012" PRIx64, entity->source == entity ? "" : entity->name, hash >> 16);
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
    list->sorts = own.sorts;
    list->params = own.params;
    list->shown = own.shown;
    list->optional = own.optional;
    list->is_search = own.is_search;
    list->limit = own.kind == KIND_LOOKUP ? 1 : own.limit;
    list->rows = own.kind == KIND_LOOKUP ? ROWS_ONE : ROWS_MANY;
    list->total = own.total;
    list->include = own.include;
    list->pin = own.pin;
    list->writable = false;
    list->route = own.route == LISTS_INHERITED ? source->route : own.route;
    list->layout = LAYOUT_SPLIT;
    lists_name_keys(list);
}
