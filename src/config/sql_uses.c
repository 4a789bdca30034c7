/*
 * A wrong guess here cannot make a result stale. An input has only the columns that are found, so
 * MySQL would refuse a use that was missed.
 */
#include "config/sql_uses.h"

#define EACH_NAME(name, names)                                                                     \
    for (const struct sql_name *(name) = (const void *)buf_span(names).data;                       \
         (const char *)(name) < buf_span(names).data + (names)->length; (name)++)

void sql_uses_note(struct buf *names, struct sql_name name)
{
    buf_add(names, (struct span){(const char *)&name, sizeof name});
}

static struct span bare(struct token token)
{
    return token.kind == TOKEN_NAME ? (struct span){token.text.data + 1, token.text.length - 2}
                                    : token.text;
}

/* A bare column may be of an outer SELECT, but a star is only of its own SELECT's tables. */
uint32_t sql_uses_resolve(const struct sql_names *names, const struct sql_name *column)
{
    uint32_t inputs = 0;
    uint64_t qualifier = column->qualifier.kind ? span_hash_caseless(bare(column->qualifier)) : 0;
    EACH_NAME(alias, &names->aliases)
    if ((!qualifier || qualifier == span_hash_caseless(bare(alias->name))) &&
        (column->name.kind != TOKEN_SYMBOL || column->select == alias->select))
        inputs |= 1U << alias->input;
    return inputs;
}

static void add_use(struct sql_use *use, struct token name)
{
    char *column = token_unquote(name);
    if (name.kind == TOKEN_SYMBOL)
        use->has_star = true;
    else if (!texts_place(&use->columns, column))
        texts_add(&use->columns, span_of(column));
    free(column);
}

bool sql_uses_collect(const struct sql_names *names, const struct calls *inputs, struct sql *sql,
                      struct token *at, struct error *error)
{
    EACH_NAME(column, &names->columns)
    {
        uint32_t found = sql_uses_resolve(names, column);
        for (size_t i = 0; i < inputs->count; i++) {
            if (found >> i & 1)
                add_use(&sql->uses[i], column->name);
            *at = column->name;
            if (inputs->items[i].is_table && sql->uses[i].has_star)
                return failure(error,
                               "* would publish every column of the table `%s`, now or later; "
                               "name the columns",
                               inputs->items[i].name);
        }
    }
    return true;
}
