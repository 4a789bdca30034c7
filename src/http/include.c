#include "http/include.h"

static const struct relation *find_relation(const struct entities *entities,
                                            const struct entity *entity, struct span field,
                                            struct error *error)
{
    const struct relations *relations = &entity->config->relations;
    for (size_t i = 0; i < relations->count; i++)
        if (span_equals(field, span_of(relations->items[i].field)))
            return &relations->items[i];
    failure(error, "include: %s has no relation \"%.*s\"", entity->config->name,
            (int)MIN(field.length, 64), field.data);
    const char *separator = "; it has";
    for (size_t i = 0; entity->config->readers == READERS_ANYONE && i < relations->count; i++) {
        if (entities->items[relations->items[i].target].config->readers == READERS_ANYONE) {
            failure(error, "%s%s %s", error->text, separator, relations->items[i].field);
            separator = ",";
        }
    }
    return NULL;
}

/* Returns the parent's branch for `field`, which it adds if need be, or NULL. */
static struct branch *grow(struct include *include, const struct entities *entities,
                           struct branch *parent, struct span field, struct error *error)
{
    const struct relation *relation = find_relation(entities, parent->entity, field, error);
    if (!relation)
        return NULL;
    struct branch **link = &parent->first_child;
    while (*link && (*link)->relation != relation)
        link = &(*link)->next;
    if (*link)
        return *link;
    if (parent->depth == INCLUDE_MAX_DEPTH)
        failure(error, "include is too deep: a path can have %d relations at most",
                INCLUDE_MAX_DEPTH);
    else if (include->count == COUNT_OF(include->branches))
        failure(error, "include has too many relations: it can have %d at most",
                INCLUDE_MAX_RELATIONS);
    else
        *(*link = &include->branches[include->count++]) = (struct branch){
            &entities->items[relation->target], relation, .depth = parent->depth + 1};
    return *link;
}

bool include_parse(struct include *include, const struct entities *entities, struct entity *root,
                   struct span text, struct error *error)
{
    include->branches[0] = (struct branch){.entity = root};
    include->count = 1;
    while (text.length) {
        span_take_any(&text, " +");
        struct span path = span_trim(span_cut(&text, ','));
        for (struct branch *branch = include->branches; path.length;)
            if (!(branch = grow(include, entities, branch, span_cut(&path, '.'), error)))
                return false;
    }
    return true;
}

bool include_bind(struct include *include, struct error *error)
{
    for (size_t i = 0; i < include->count; i++)
        include->branches[i].table = include->branches[i].entity->table;
    for (struct branch *parent = include->branches; parent < include->branches + include->count;
         parent++)
        for (struct branch *child = parent->first_child; child; child = child->next)
            if (!table_relate(parent->table, child->relation, child->table, &child->from, error))
                return false;
    return true;
}
