#include "http/include.h"

#include "config/relations.h"
#include "entity/relation.h"

static const struct call *find_relation(const struct entities *entities,
                                        const struct entity *entity, struct span field,
                                        struct error *error)
{
    const struct calls *relations = &entity->config->relations;
    const struct call *found = relations_find(entity->config, field);
    if (found)
        return found;
    failure(error, "include: %s has no relation \"%.*s\"", entity->config->name,
            (int)MIN(field.length, 64), field.data);
    const char *separator = "; it has";
    for (size_t i = 0; entity->config->readers == READERS_ANYONE && i < relations->count; i++) {
        if (entities->items[relations->items[i].target].config->readers == READERS_ANYONE) {
            failure(error, "%s%s %s", error->text, separator, relations->items[i].label);
            separator = ",";
        }
    }
    return NULL;
}

/* Returns the parent's branch for `field`, which it adds if need be, or NULL. */
static struct branch *grow(struct include *include, const struct entities *entities,
                           struct branch *parent, struct span field, struct error *error)
{
    const struct call *relation = find_relation(entities, parent->entity, field, error);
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
            &entities->items[relation->target], relation, parent, .depth = parent->depth + 1};
    return *link;
}

static bool grow_paths(struct include *include, const struct entities *entities,
                       struct branch *start, struct span text, struct error *error)
{
    while (text.length) {
        span_take_any(&text, " +");
        struct span path = span_trim(span_cut(&text, ','));
        for (struct branch *branch = start; path.length;)
            if (!(branch = grow(include, entities, branch, span_cut(&path, '.'), error)))
                return false;
    }
    return true;
}

static bool is_in_cycle(const struct branch *branch)
{
    for (const struct branch *above = branch->parent; above; above = above->parent)
        if (above->entity == branch->entity)
            return true;
    return false;
}

static bool grow_defaults(struct include *include, const struct entities *entities,
                          struct branch *branch, struct error *error)
{
    const struct entity_config *config = branch->entity->config;
    if (!config->includes_by_default || is_in_cycle(branch))
        return true;
    if (!branch->first_child && config_default_include(config) &&
        !grow_paths(include, entities, branch, span_of(config_default_include(config)), error))
        return false;
    for (size_t i = 0; i < config->relations.count; i++)
        if (config->relations.items[i].is_flat &&
            !grow(include, entities, branch, span_of(config->relations.items[i].label), error))
            return false;
    return true;
}

bool include_parse(struct include *include, const struct entities *entities, struct entity *root,
                   struct span text, struct error *error)
{
    include->branches[0] = (struct branch){.entity = root};
    include->count = 1;
    bool valid = grow_paths(include, entities, include->branches, text, error);
    bool asks_for_none = text.data && include->count == 1;
    for (size_t i = 0; valid && !asks_for_none && i < include->count; i++)
        valid = grow_defaults(include, entities, &include->branches[i], error);
    return valid;
}

bool include_bind(struct include *include, struct error *error)
{
    for (size_t i = 0; i < include->count; i++)
        include->branches[i].table = include->branches[i].entity->table;
    for (struct branch *parent = include->branches; parent < include->branches + include->count;
         parent++)
        for (struct branch *child = parent->first_child; child; child = child->next)
            if (!relation_bind(parent->table, child->relation, child->table, &child->from, error))
                return false;
    return true;
}
