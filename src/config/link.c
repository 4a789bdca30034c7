#include "config/link.h"

#include "config/lists.h"
#include "config/queries.h"
#include "config/relations.h"

static int by_kind_and_line(const void *left, const void *right)
{
    const struct entity_config *a = left;
    const struct entity_config *b = right;
    int order = (a->kind != KIND_ENTITY) - (b->kind != KIND_ENTITY);
    order = order ? order : a->is_bare_table - b->is_bare_table;
    return order ? order : a->line != b->line ? a->line - b->line : strcmp(a->name, b->name);
}

static bool link_list(const struct config *config, struct entity_config *list, struct error *error)
{
    const struct entity_config *source = config_find(config, list->entity);
    if (!source || source->kind != KIND_ENTITY || source->is_bare_table)
        return failure(error, "[%s %s] has entity = %s, but there is no [entity %s]",
                       config_kind_name(list), list->name, list->entity, list->entity);
    lists_inherit(list, source);
    return true;
}

static bool link_to_source(struct config *config, struct entity_config *entity, int *line,
                           struct error *error)
{
    if (entity->kind == KIND_QUERY)
        return queries_link(config, entity, line, error);
    if (entity->kind != KIND_ENTITY)
        return link_list(config, entity, error);
    entity->source = entity;
    config->source_count++;
    lists_name_keys(entity);
    return true;
}

bool link_sections(struct config *config, int *line, struct error *error)
{
    struct entity_config *all = config->entities;
    bool valid = true;
    for (size_t i = 0; valid && i < config->entity_count; i++) {
        *line = all[i].line;
        valid = queries_add_tables(config, &all[i], error);
    }
    qsort(all, config->entity_count, sizeof *all, by_kind_and_line);
    for (size_t i = 0; valid && i < config->entity_count; i++) {
        *line = all[i].line;
        valid = link_to_source(config, &all[i], line, error);
    }
    for (size_t i = 0; valid && i < config->entity_count; i++) {
        *line = all[i].line;
        valid = all[i].source != &all[i] || relations_link(config, &all[i], error);
    }
    for (size_t i = 0; valid && i < config->entity_count; i++) {
        *line = all[i].line;
        valid = relations_link_include(config, &all[i], error);
    }
    *line = valid ? 0 : *line;
    return valid;
}
