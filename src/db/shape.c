#include "db/shape.h"

#include "base/json.h"
#include "db/statement.h"

struct shaping {
    const struct entity_config *query;
    const struct table *const *inputs;
    struct buf *description;
};

/*
 * Is it JSON in each of those inputs that have such a column, and does one have it? A subquery's
 * column has no `inputs`, and may come from any.
 */
static bool is_json_column(const struct shaping *shaping, uint32_t inputs, const char *name)
{
    bool is_json = false;
    for (size_t i = 0; i < shaping->query->from.count; i++) {
        const struct column *column = table_published(shaping->inputs[i], name);
        if ((inputs && !(inputs >> i & 1)) || !column)
            continue;
        if (column->kind != COLUMN_JSON)
            return false;
        is_json = true;
    }
    return is_json;
}

/* MariaDB reports JSON as text, so only the SQL can tell. */
static bool is_json(const struct shaping *shaping, struct span name)
{
    const struct sql *sql = &shaping->query->sql;
    uint32_t stars = 0;
    for (const struct sql_item *item = sql->items; item < sql->items + sql->item_count; item++) {
        if (item->name && span_is_word(name, item->name))
            return item->is_json ||
                   (item->column && is_json_column(shaping, item->inputs, item->column));
        stars |= item->name ? 0 : item->inputs;
    }
    char *text = span_copy(name);
    bool is_json = is_json_column(shaping, stars, text);
    free(text);
    return is_json;
}

static void take_column(const struct db_column *column, void *argument)
{
    const struct shaping *shaping = argument;
    struct span parts[DESCRIPTION_WIDTH];
    for (size_t i = 0; i < DESCRIPTION_WIDTH; i++)
        parts[i] = SPAN("");
    bool is_text = !strcmp(column->type, "varchar") || !strncmp(column->type, "long", 4);
    parts[DESCRIPTION_NAME] = column->name;
    parts[DESCRIPTION_TYPE] =
        span_of(is_text && is_json(shaping, column->name) ? "json" : column->type);
    parts[DESCRIPTION_NULLABLE] = column->is_nullable ? SPAN("YES") : SPAN("NO");
    table_describe_column(shaping->description, parts);
}

bool shape_describe(struct db *db, const struct entity_config *query,
                    const struct table *const *inputs, struct buf *description)
{
    bool done = true;
    if (!config_is_empty_query(query)) {
        struct match match = {0};
        statement_add_shape(&match, query, inputs);
        done = match_execute(
            db, &match,
            &(struct db_statement){.argument = &(struct shaping){query, inputs, description},
                                   .on_column = take_column});
    }
    json_close(description, "]");
    return done;
}
