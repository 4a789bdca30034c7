#include "config/relations.h"

static bool take_count(const struct term *term, int64_t most, size_t *count, struct error *error)
{
    uint64_t number = 0;
    bool valid = term->kind == TERM_NUMBER &&
                 span_to_unsigned(span_of(term->text), (uint64_t)most, &number) && number;
    *count = number;
    return valid ||
           failure(error, "%s must be a whole number from 1 to %" PRId64, term->name, most);
}

/* Moves `size`, `current` and `sort` out of the relation's terms. */
static bool take_page(struct call *relation, const struct entity_config *target,
                      struct error *error)
{
    for (size_t i = relation->term_count; i-- && target->kind != KIND_ENTITY;) {
        const struct term *term = &relation->terms[i];
        const char *name = term->name ? term->name : "";
        bool valid = true;
        if (!strcmp(name, "size") && config_has_pages(target))
            valid = take_count(term, target->limit, &relation->size, error);
        else if (!strcmp(name, "current") && config_has_pages(target))
            valid = take_count(term, CONFIG_MAX_ROW, &relation->current, error);
        else if (!strcmp(name, "sort") && term->kind != TERM_PARAMETER)
            valid = sorts_find(&target->sorts, span_of(term->text), &relation->sort, error);
        else
            continue;
        if (!valid)
            return false;
        calls_remove_term(relation, i);
    }
    return relation->current * (relation->size ? relation->size : (size_t)target->limit) <=
               CONFIG_MAX_ROW ||
           failure(error, "current is too high: the page has to end by row %d", CONFIG_MAX_ROW);
}

/* The names of the columns that the target's id is made of, as far as the file says. */
static const struct texts *columns_of(const struct entity_config *target)
{
    return target->kind == KIND_ENTITY ? &target->key : &target->by;
}

static bool place_term(const struct entity_config *entity, const struct entity_config *target,
                       struct term *term, struct error *error)
{
    term->parameter = params_find(&entity->params, span_of(term->text));
    if (term->kind == TERM_PARAMETER && term->parameter == entity->params.count)
        return failure(error, ":%s is not among its own params", term->text);
    if (!term->name)
        return true;
    term->place = target->kind == KIND_QUERY ? params_find(&target->params, span_of(term->name))
                                             : texts_place(columns_of(target), term->name) - 1;
    return term->place < target->params.count + columns_of(target)->count ||
           failure(error, "[%s %s] takes no %s%s", config_kind_name(target), target->name,
                   term->name, target->kind == KIND_QUERY ? "" : "; give its columns in order");
}

static bool place_terms(const struct entity_config *entity, struct call *relation,
                        const struct entity_config *target, struct error *error)
{
    uint32_t given = 0;
    for (size_t i = 0; i < relation->term_count; i++) {
        struct term *term = &relation->terms[i];
        term->place = i;
        if (!place_term(entity, target, term, error))
            return false;
        if (given >> term->place & 1)
            return failure(error, "%s is given twice", term->name ? term->name : term->text);
        given |= 1U << term->place;
    }
    for (size_t i = 0; i < target->params.count; i++)
        if (!(given >> i & 1) && !target->params.items[i].is_optional)
            return failure(error, "[query %s] needs %s", target->name,
                           target->params.items[i].name);
    return true;
}

/* Only MySQL knows how many columns a primary key has. */
static bool check_count(const struct entity_config *entity, const struct call *relation,
                        const struct entity_config *target, struct error *error)
{
    size_t count = columns_of(target)->count + target->params.count;
    return relation->term_count == count || (target->kind == KIND_ENTITY && !count) ||
           (target->kind == KIND_QUERY && relation->term_count < count) ||
           failure(error, "[%s %s] gives its relation %s %zu columns, but [%s %s] takes %zu",
                   config_kind_name(entity), entity->name, relation->label, relation->term_count,
                   config_kind_name(target), target->name, count);
}

bool relations_link(const struct config *config, const struct entity_config *entity,
                    struct error *error)
{
    for (size_t i = 0; i < entity->relations.count; i++) {
        struct call *relation = &entity->relations.items[i];
        const struct entity_config *target = config_find(config, relation->name);
        if (!target)
            return failure(error,
                           "[%s %s] has a relation to %s, which is no entity, list, lookup or "
                           "query of this file",
                           config_kind_name(entity), entity->name, relation->name);
        relation->target = (size_t)(target - config->entities);
        bool fits =
            (!relation->is_flat || !config_has_pages(target) ||
             failure(error, "only one row can be flattened, and %s gives many", target->name)) &&
            take_page(relation, target, error);
        if (fits && !check_count(entity, relation, target, error))
            return false;
        if (!fits || !place_terms(entity, relation, target, error))
            return failure(error, "[%s %s], in its relation %s: %s", config_kind_name(entity),
                           entity->name, relation->label, error->text);
    }
    return true;
}

const struct call *relations_find(const struct entity_config *entity, struct span field)
{
    for (size_t i = 0; i < entity->relations.count; i++)
        if (span_equals(field, span_of(entity->relations.items[i].label)))
            return &entity->relations.items[i];
    return NULL;
}

bool relations_link_include(const struct config *config, struct entity_config *entity,
                            struct error *error)
{
    entity->includes_by_default = config_default_include(entity);
    for (size_t i = 0; i < entity->relations.count; i++)
        entity->includes_by_default |= entity->relations.items[i].is_flat;
    for (struct span text = span_of(entity->include ? entity->include : ""); text.length;) {
        struct span path = span_trim(span_cut(&text, ','));
        for (const struct entity_config *parent = entity; path.length;) {
            struct span field = span_cut(&path, '.');
            const struct call *relation = relations_find(parent, field);
            if (!relation)
                return failure(error, "[%s %s] includes \"%.*s\", but %s has no such relation",
                               config_kind_name(entity), entity->name, (int)MIN(field.length, 64),
                               field.data, parent->name);
            parent = &config->entities[relation->target];
        }
    }
    return true;
}
