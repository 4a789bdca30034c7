#include "entity/input.h"

/* Appends the value in its one spelling, unless it is text. False if the column cannot hold it. */
static bool add_normalized(struct buf *bytes, const struct table *input,
                           const struct column *column, struct span value, struct error *error)
{
    struct buf part = {0};
    bool valid = (value.length <= ID_MAX_BYTES || failure(error, "is too long")) &&
                 id_add_part(&part, input, column, value, error) &&
                 (column->kind == COLUMN_BINARY ? buf_add_from_hex
                                                : buf_add_decoded)(bytes, buf_span(&part));
    buf_free(&part);
    return valid;
}

void input_bind(struct binding *binding, const struct table *input,
                const struct arguments *arguments)
{
    const struct call *call = input->config->input;
    *binding = (struct binding){0};
    if (!call) {
        memcpy(binding->values, arguments->values, sizeof binding->values);
        return;
    }
    for (size_t i = 0; i < input->by.count; i++) {
        const struct term *term = &call->terms[i];
        struct span value =
            term->kind == TERM_PARAMETER ? arguments->values[term->parameter] : span_of(term->text);
        size_t start = binding->bytes.length;
        struct error error;
        binding->is_empty |= value.data && !add_normalized(&binding->bytes, input,
                                                           input->by.columns[i], value, &error);
        binding->values[i] = (struct span){value.data, binding->bytes.length - start};
    }
    struct span rest = buf_span(&binding->bytes);
    for (size_t i = 0; i < input->by.count; i++)
        if (binding->values[i].data)
            binding->values[i] = span_take_front(&rest, binding->values[i].length);
}

/* Returns the type of the parameters that the column can be compared with. */
static enum param_type type_for(const struct column *column)
{
    return column->kind == COLUMN_DECIMAL    ? PARAM_DECIMAL
           : column_is_number(column)        ? PARAM_INT
           : column->kind == COLUMN_DATE     ? PARAM_DATE
           : column->kind == COLUMN_DATETIME ? PARAM_DATETIME
                                             : PARAM_TEXT;
}

static bool check_term(const struct entity_config *query, const struct table *input,
                       const struct term *term, const struct column *column, struct error *error)
{
    if (term->kind == TERM_PARAMETER) {
        enum param_type type = query->params.items[term->parameter].type;
        return type == type_for(column) || (type <= PARAM_DECIMAL && column_is_number(column)) ||
               failure(error, ":%s is %s, but has to be %s for that column", term->text,
                       params_type_names[type], params_type_names[type_for(column)]);
    }
    if ((term->kind == TERM_NUMBER) != column_is_number(column))
        return failure(error, "write the constant %s quotes",
                       column_is_number(column) ? "as a number, without" : "in single");
    struct buf scratch = {0};
    bool valid = add_normalized(&scratch, input, column, span_of(term->text), error);
    buf_free(&scratch);
    return valid || failure(error, "the constant %s", error->text);
}

bool input_check_all(const struct entity_config *query, const struct table *const *inputs,
                     struct error *error)
{
    for (size_t number = 0; number < query->from.count; number++) {
        const struct call *call = &query->from.items[number];
        const struct table *input = inputs[number];
        for (size_t i = 0; i < input->by.count; i++)
            if (!check_term(query, input, &call->terms[i], input->by.columns[i], error))
                return failure(error, "in the condition on %s of the input %s, %s",
                               input->by.columns[i]->sql_name, call->label, error->text);
        if (!table_check_strings(input, &query->sql.strings, "sql", error))
            return false;
    }
    return true;
}
