#include "db/describe.h"

#include "base/json.h"
#include "db/indexes.h"

#include <stdio.h>

struct describing {
    struct buf description;
    struct buf checks;         /* MariaDB's column checks, one after another */
    struct texts primary;      /* the primary key's columns, in the table's order */
    const struct index *index; /* that makes a key of several columns unique */
};

static void add_check(const struct span *cells, void *argument)
{
    if (cells[0].data)
        buf_printf(argument, "\n%.*s\n", SPAN_FORMAT(cells[0]));
}

/* MariaDB's JSON is LONGTEXT with a check. */
static bool is_checked_as_json(struct describing *describing, struct span name)
{
    struct buf check = {0};
    char *text = span_copy(name);
    buf_add(&check, SPAN("\njson_valid("));
    column_quote(&check, text);
    buf_add(&check, SPAN(")\n"));
    bool found = strstr(buf_text(&describing->checks), buf_text(&check));
    buf_free(&check);
    free(text);
    return found;
}

static void add_column(const struct span *cells, void *argument)
{
    enum {
        FIELD,
        TYPE,
        COLLATION,
        NULLABLE,
        KEY,
        DEFAULT,
        EXTRA
    };
    struct describing *describing = argument;
    char *name = span_copy(cells[FIELD]);
    char place[24] = "";
    if (describing->index)
        snprintf(place, sizeof place, "%zu", indexes_place(&describing->index->columns, name));
    else if (span_equals(cells[KEY], SPAN("PRI")))
        texts_add(&describing->primary, cells[FIELD]);
    struct span parts[DESCRIPTION_WIDTH] = {
        [DESCRIPTION_NAME] = cells[FIELD],
        [DESCRIPTION_TYPE] =
            is_checked_as_json(describing, cells[FIELD]) ? SPAN("json") : cells[TYPE],
        [DESCRIPTION_KEY] = cells[KEY],
        [DESCRIPTION_EXTRA] = cells[EXTRA].data ? cells[EXTRA] : SPAN(""),
        [DESCRIPTION_COLLATION] = cells[COLLATION].data ? cells[COLLATION] : SPAN(""),
        [DESCRIPTION_PLACE] = span_of(place),
    };
    table_describe_column(&describing->description, parts);
    free(name);
}

static bool list_columns(struct db *db, const char *table, struct describing *describing)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW FULL COLUMNS FROM "));
    column_quote(&sql, table);
    buf_clear(&describing->description);
    json_open(&describing->description, JSON_UNNAMED, "[");
    bool done = db_execute(
        db, &(struct db_statement){buf_text(&sql), .on_row = add_column, .argument = describing});
    json_close(&describing->description, "]");
    buf_free(&sql);
    return done;
}

/* Only the indexes tell whether several columns are unique, and the order of a primary key's. */
static bool list_with_places(struct db *db, const struct entity_config *config,
                             struct describing *describing)
{
    const struct texts *key = config->key.count ? &config->key : &describing->primary;
    if (key->count < 2 && describing->primary.count < 2)
        return true;
    struct indexes indexes;
    bool done = indexes_read(db, config->table, &indexes);
    describing->index = done ? indexes_find_unique(&indexes, key) : NULL;
    done = done && (!describing->index || list_columns(db, config->table, describing));
    indexes_free(&indexes);
    return done;
}

bool describe_table(struct db *db, struct entity *entity)
{
    const char *table = entity->config->table;
    struct describing describing = {0};
    struct db_statement checks = {
        .sql = "SELECT check_clause FROM information_schema.check_constraints "
               "WHERE constraint_schema = DATABASE() AND table_name = ?",
        .values = &(struct db_value){DB_TEXT, .text = span_of(table)},
        .value_count = 1,
        .on_row = add_check,
        .argument = &describing.checks};
    bool described = db_connect(db) && (!db_is_mariadb(db) || db_execute(db, &checks)) &&
                     list_columns(db, table, &describing) &&
                     list_with_places(db, entity->config, &describing);

    struct error error;
    struct span description = buf_span(&describing.description);
    if (described && !(entity_adopt(entity->source, description, &error) &&
                       entity_adopt(entity, description, &error)))
        described = db_fail(db, DB_OTHER, error.text);
    buf_free(&describing.description);
    buf_free(&describing.checks);
    texts_free(&describing.primary);
    return described;
}
