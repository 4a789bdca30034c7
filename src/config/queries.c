#include "config/queries.h"

#include "config/lists.h"
#include "config/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <xxhash.h>

/* No section's name has a dot. */
#define TABLE_PREFIX "table."
#define HASH_DIGITS 6

bool queries_settle(struct entity_config *query, bool sets_rows, struct error *error)
{
    bool has_order = query->order_text.written || query->sorts.count;
    if (config_is_empty_query(query) &&
        (query->from.count || has_order || (sets_rows && query->rows == ROWS_MANY)))
        return failure(error, "[query %s] needs \"sql = SELECT ...\"", query->name);
    if (config_is_empty_query(query))
        query->rows = ROWS_ONE;
    if (query->rows == ROWS_ONE && query->total)
        return failure(error, "[query %s] gives one row, so it has no total", query->name);
    query->limit = query->rows == ROWS_ONE ? 1 : query->limit;
    return query->from.count <= SQL_MAX_INPUTS ||
           failure(error, "[query %s] can have %d inputs at most", query->name, SQL_MAX_INPUTS);
}

/* The name goes into triggers and Redis keys. If the table's own is unfit, a hash is added. */
static void name_table(char name[static CONFIG_MAX_NAME + 1], const char *table)
{
    char *start = stpcpy(name, TABLE_PREFIX);
    char *end = start;
    for (const char *c = table; *c && end < name + CONFIG_MAX_NAME - HASH_DIGITS - 1; c++)
        *end++ = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    *end = '\0';
    if (strcmp(start, table) != 0)
        sprintf(end, ".%0*" PRIx64, HASH_DIGITS, XXH3_64bits(table, strlen(table)) >> 40);
}

static const struct entity_config *find_source(const struct config *config,
                                               const struct call *input)
{
    char name[CONFIG_MAX_NAME + 1];
    name_table(name, input->name);
    const struct entity_config *source = config_find(config, input->is_table ? name : input->name);
    return source && source->kind == KIND_ENTITY ? source : NULL;
}

bool queries_add_tables(struct config *config, const struct entity_config *query,
                        struct error *error)
{
    for (size_t i = 0; i < query->from.count; i++) {
        const struct call *input = &query->from.items[i];
        if (!input->is_table || find_source(config, input))
            continue;
        if (config->entity_count == CONFIG_MAX_SECTIONS)
            return failure(error, "there can be %d sections at most, with the tables of queries",
                           CONFIG_MAX_SECTIONS);
        struct entity_config *table = &config->entities[config->entity_count++];
        *table = (struct entity_config){.is_bare_table = true,
                                        .line = query->line,
                                        .redis = query->redis,
                                        .mysql = query->mysql};
        settings_store_defaults(table, SECTION_ENTITY);
        name_table(table->name, input->name);
        table->table = span_copy(span_of(input->name));
        table->route = table->hot_rate = table->audit_every = 0;
    }
    return true;
}

static bool link_input(const struct config *config, struct entity_config *query, size_t number,
                       struct error *error)
{
    struct call *call = &query->from.items[number];
    struct entity_config *input = &query->inputs[number];
    const struct entity_config *source = find_source(config, call);
    if (!source)
        return failure(error,
                       "[query %s] reads %s, but there is no [entity %s]. To read a table that is "
                       "no entity, write its name in backquotes",
                       query->name, call->name, call->name);
    if (call->term_count > COLUMNS_MAX_PARTS)
        return failure(error, "an input can have %d conditions at most", COLUMNS_MAX_PARTS);
    for (size_t i = 0; i < call->term_count; i++) {
        struct term *term = &call->terms[i];
        texts_add(&input->by, span_of(term->name));
        term->parameter = params_find(&query->params, span_of(term->text));
        if (term->kind == TERM_PARAMETER && term->parameter == query->params.count)
            return failure(error, "[query %s] has :%s in from, but not in params", query->name,
                           term->text);
        const struct param *param =
            term->kind == TERM_PARAMETER ? &query->params.items[term->parameter] : NULL;
        if (param && param->is_optional && !param->initial)
            input->optional |= 1U << i;
    }
    call->target = (size_t)(source - config->entities);
    input->kind = KIND_INPUT;
    input->shown = query->sql.uses[number].has_star ? NULL : &query->sql.uses[number].columns;
    memcpy(input->name, query->name, sizeof input->name);
    lists_inherit(input, source);
    input->names = NAMES_COLUMN;
    input->input = call;
    input->input_number = number;
    query->readers = MAX(query->readers, source->readers);
    return true;
}

bool queries_link(const struct config *config, struct entity_config *query, int *line,
                  struct error *error)
{
    struct sql_text *orders[1 + SORTS_MAX_NAMED] = {&query->order_text};
    for (size_t i = 0; i < query->sorts.count; i++)
        orders[1 + i] = &query->sorts.items[i].sql;
    query->source = query;
    query->inputs = NEW(struct entity_config, query->from.count);
    if (!config_is_empty_query(query) && !sql_rewrite(&query->sql, orders, 1 + query->sorts.count,
                                                      &query->from, &query->params, line, error))
        return false;
    for (size_t i = 0; i < query->from.count; i++)
        if (!link_input(config, query, i, error))
            return false;
    lists_name_keys(query);
    return true;
}

void queries_free(struct entity_config *query)
{
    for (size_t i = 0; query->inputs && i < query->from.count; i++)
        texts_free(&query->inputs[i].by);
    free(query->inputs);
    sql_free(&query->sql);
}
