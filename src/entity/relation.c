#include "entity/relation.h"

#include "entity/row.h"

bool relation_adds_field(const struct call *relation, const struct table *target, struct span field)
{
    struct span rest = field;
    return !relation->is_flat && span_take(&rest, span_of(relation->label)) &&
           (!rest.length ||
            (config_has_pages(target->config) && span_equals(rest, SPAN(RELATION_MORE))) ||
            (target->config->total && span_equals(rest, SPAN(RELATION_TOTAL))));
}

/* The field of a column or of another relation that clashes with this relation's; or NULL. */
static const char *find_rival(const struct table *table, const struct call *relation,
                              const struct table *target)
{
    const struct calls *all = &table->config->relations;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_published &&
            relation_adds_field(relation, target, span_of(table->columns[i].field)))
            return table->columns[i].field;
    for (size_t i = 0; i < all->count; i++)
        if (&all->items[i] != relation &&
            relation_adds_field(relation, target, span_of(all->items[i].label)))
            return all->items[i].label;
    return NULL;
}

static bool check_constant(const struct term *term, const struct table *target, struct error *error)
{
    struct buf scratch = {0};
    bool valid = term->kind == TERM_COLUMN || term->kind == TERM_PARAMETER ||
                 id_add_part(&scratch, target, target->params.columns[term->place],
                             span_of(term->text), error);
    buf_free(&scratch);
    return valid;
}

bool relation_bind(const struct table *table, const struct call *relation,
                   const struct table *target, struct parts *from, struct error *error)
{
    const char *field = relation->label;
    if (target->config->kind != KIND_QUERY && relation->term_count != target->id.count)
        return failure(error, "the relation %s has %zu columns, but %s takes %zu", field,
                       relation->term_count, relation->name, target->id.count);
    for (from->count = 0; from->count < relation->term_count; from->count++) {
        const struct term *term = &relation->terms[from->count];
        bool is_column = term->kind == TERM_COLUMN;
        from->columns[from->count] = is_column ? table_published(table, term->text) : NULL;
        if (is_column && !from->columns[from->count])
            return failure(
                error, "the relation %s needs the column \"%s\", which %s", field, term->text,
                table->config->kind == KIND_QUERY ? "sql does not select" : "is not published");
        if (!check_constant(term, target, error))
            return failure(error, "the relation %s passes %.64s, which %s", field, term->text,
                           error->text);
    }
    const char *rival = find_rival(table, relation, target);
    return !rival || failure(error,
                             "the name %s is used twice, by the relation %s and by another field; "
                             "write FIELD: %s(...) in relations",
                             rival, field, relation->name);
}

bool relation_passes_parameters(const struct call *relation)
{
    for (size_t i = 0; i < relation->term_count; i++)
        if (relation->terms[i].kind == TERM_PARAMETER)
            return true;
    return false;
}

/* A datetime parameter takes a TIMESTAMP as the database's wall-clock time, without its offset. */
static struct span fit_to(const struct column *param, const struct column *column,
                          struct span value)
{
    if (param->kind == COLUMN_DATETIME && column->kind == COLUMN_INSTANT &&
        value.length > strlen("2021-12-22T18:10:39") && value.data[value.length - 3] == ':')
        value.length -= strlen("+08:00");
    return value;
}

enum id_result relation_follow(struct buf *id, const struct call *relation,
                               const struct table *target, const struct parts *from,
                               struct span row, const struct arguments *own, struct error *error)
{
    struct arguments arguments = {.sort = relation->sort, relation->current, relation->size};
    struct span values[COLUMNS_MAX_PARTS];
    struct buf texts[COLUMNS_MAX_PARTS];
    bool has_null = false;
    row_find_values(row, from, values);
    for (size_t i = 0; i < from->count; i++) {
        const struct term *term = &relation->terms[i];
        struct span *value = &arguments.values[term->place];
        texts[i] = (struct buf){0};
        if (term->kind == TERM_COLUMN) {
            *value = id_unquote(from->columns[i], values[i], &texts[i]);
            if (target->config->kind == KIND_QUERY)
                *value = fit_to(target->params.columns[term->place], from->columns[i], *value);
            has_null |= !value->data;
        } else {
            *value =
                term->kind == TERM_PARAMETER ? own->values[term->parameter] : span_of(term->text);
        }
    }
    enum id_result result = has_null ? ID_INVALID : arguments_to_id(id, target, &arguments, error);
    for (size_t i = 0; i < from->count; i++)
        buf_free(&texts[i]);
    return result;
}
