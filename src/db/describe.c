#include "db/describe.h"

#include "base/clock.h"
#include "base/json.h"
#include "db/expressions.h"
#include "db/indexes.h"
#include "db/shape.h"
#include "entity/input.h"

#include <stdio.h>

struct describing {
    struct buf head; /* the start of the description */
    struct buf description;
    bool has_virtual;
    struct texts expressions;  /* from expressions_read_virtual */
    struct buf checks;         /* MariaDB's column checks, one after another */
    struct texts primary;      /* the primary key's columns, in the table's order */
    const struct index *index; /* the index that makes a key of several columns unique */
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

static struct span find_expression(const struct describing *describing, struct span name)
{
    const struct texts *found = &describing->expressions;
    for (size_t i = 0; i < found->count; i += 2)
        if (span_equals(name, span_of(found->items[i])))
            return span_of(found->items[i + 1]);
    return SPAN("");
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
        snprintf(place, sizeof place, "%zu", texts_place(&describing->index->columns, name));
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
        [DESCRIPTION_NULLABLE] = cells[NULLABLE],
        [DESCRIPTION_HAS_DEFAULT] = cells[DEFAULT].data ? SPAN("YES") : SPAN("NO"),
        [DESCRIPTION_EXPRESSION] = find_expression(describing, cells[FIELD]),
    };
    describing->has_virtual |= span_has(parts[DESCRIPTION_EXTRA], SPAN("VIRTUAL"));
    table_describe_column(&describing->description, parts);
    free(name);
}

static bool list_columns(struct db *db, const char *table, struct describing *describing)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW FULL COLUMNS FROM "));
    column_quote(&sql, table);
    buf_clear(&describing->description);
    texts_free(&describing->primary);
    buf_add(&describing->description, buf_span(&describing->head));
    bool done = db_execute(
        db, &(struct db_statement){buf_text(&sql), .on_row = add_column, .argument = describing});
    json_close(&describing->description, "]");
    buf_free(&sql);
    return done;
}

/*
 * Lists the columns again, with each one's place in the key's index. Only the indexes tell whether
 * several columns are unique together, and in which order a primary key has them.
 */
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

static bool list_with_expressions(struct db *db, const char *table, struct describing *describing)
{
    return !describing->has_virtual ||
           (expressions_read_virtual(db, table, &describing->expressions) &&
            list_columns(db, table, describing));
}

static void take_head(const struct span *cells, void *head)
{
    buf_clear(head);
    table_describe_head(head, cells[0], cells[1], cells[2]);
}

static bool read_head(struct db *db, const char *table, struct buf *head)
{
    struct buf sql = {0};
    struct db_value names[] = {{DB_TEXT, .text = span_of(table)},
                               {DB_TEXT, .text = span_of(table)}};
    buf_printf(&sql,
               "SELECT IF(@@lower_case_table_names, LOWER(?), ?), zone, " DB_ZONE_OFFSETS(
                   "zone") " FROM (SELECT %s zone) session",
               db_default_zone(db));
    bool done = db_execute(db, &(struct db_statement){buf_text(&sql), names, COUNT_OF(names),
                                                      take_head, .argument = head});
    buf_free(&sql);
    return done;
}

static bool check_is_no_view(struct db *db, const char *table)
{
    struct error error;
    int64_t views = 0;
    failure(&error,
            "`%s` is a view, whose changes no feed can follow. Serve the tables that it reads "
            "instead, or paste its SELECT into a [query], with those tables in from",
            table);
    return db_number(db,
                     "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = "
                     "DATABASE() AND table_name = ? AND table_type LIKE '%VIEW'",
                     table, &views) &&
           (!views || db_fail(db, DB_OTHER, error.text));
}

/*
 * Adds advice to the error for a name such as "store.tea". It is taken as one table's name, which
 * MySQL reports as 'db.store.tea'. Returns false.
 */
static bool explain_absence(struct db *db, const char *table)
{
    struct span name = span_of(table);
    struct span database = span_cut(&name, '.');
    if (!name.length || (db_fault(db) != DB_NO_TABLE && db_fault(db) != DB_DENIED))
        return false;
    struct error error;
    span_take_any(&database, "`");
    span_take_any(&name, "`");
    database = span_take_until(&database, "`");
    name = span_take_until(&name, "`");
    failure(&error,
            "%s. A table's name takes no database: write table = %.*s, with database = %.*s under "
            "[mysql]. One file serves one database",
            db_error(db), SPAN_FORMAT(name), SPAN_FORMAT(database));
    return db_fail(db, db_fault(db), error.text);
}

bool describe_result(struct db *db, struct entity *query)
{
    const struct table *inputs[SQL_MAX_INPUTS];
    struct error error;
    for (size_t i = 0; i < query->input_count; i++) {
        struct entity *input = &query->inputs[i];
        const struct table *source = input->source->table;
        if (!source)
            return db_fail(db, DB_OTHER, "a table of its inputs cannot be read");
        if (!entity_adopt(input, span_of(source->description), &error))
            return db_fail(db, DB_OTHER, error.text);
        inputs[i] = input->table;
    }
    struct buf description = {0};
    bool described =
        (input_check_all(query->config, inputs, &error) || db_fail(db, DB_OTHER, error.text)) &&
        db_connect(db) &&
        read_head(db, table_name_result(inputs, query->input_count).text, &description) &&
        shape_describe(db, query->config, inputs, &description) &&
        (entity_adopt(query, buf_span(&description), &error) || db_fail(db, DB_OTHER, error.text));
    if (described)
        query->described_at = clock_steady();
    buf_free(&description);
    return described;
}

bool describe_table(struct db *db, struct entity *entity)
{
    if (entity->config->kind == KIND_QUERY) {
        for (size_t i = 0; i < entity->input_count; i++)
            if (!describe_table(db, entity->inputs[i].source))
                return false;
        return describe_result(db, entity);
    }
    const char *table = entity->config->table;
    struct describing describing = {0};
    struct db_statement checks = {
        .sql = "SELECT check_clause FROM information_schema.check_constraints "
               "WHERE constraint_schema = DATABASE() AND table_name = ?",
        .values = &(struct db_value){DB_TEXT, .text = span_of(table)},
        .value_count = 1,
        .on_row = add_check,
        .argument = &describing.checks};
    bool described = db_connect(db) && read_head(db, table, &describing.head) &&
                     (!db_is_mariadb(db) || db_execute(db, &checks)) &&
                     (list_columns(db, table, &describing) || explain_absence(db, table)) &&
                     list_with_expressions(db, table, &describing) &&
                     list_with_places(db, entity->config, &describing) &&
                     (!entity->config->is_bare_table || check_is_no_view(db, table));
    struct error error;
    struct span description = buf_span(&describing.description);
    /* An entity needs a key, which no view has. */
    if (described && !(entity_adopt(entity->source, description, &error) &&
                       entity_adopt(entity, description, &error)))
        described = check_is_no_view(db, table) && db_fail(db, DB_OTHER, error.text);
    if (described)
        entity->source->described_at = clock_steady();
    buf_free(&describing.head);
    buf_free(&describing.description);
    buf_free(&describing.checks);
    texts_free(&describing.expressions);
    texts_free(&describing.primary);
    return described;
}
