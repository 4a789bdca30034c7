#include "db/select.h"

#include "base/clock.h"
#include "base/json.h"
#include "entity/row.h"
#include "shm/counters.h"

struct describing {
    struct buf description;
    struct buf checks; /* MariaDB's column checks, one after another */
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
        NULLABLE,
        KEY,
        DEFAULT,
        EXTRA
    };
    struct describing *describing = argument;
    struct span parts[DESCRIPTION_WIDTH] = {
        [DESCRIPTION_NAME] = cells[FIELD],
        [DESCRIPTION_TYPE] =
            is_checked_as_json(describing, cells[FIELD]) ? SPAN("json") : cells[TYPE],
        [DESCRIPTION_KEY] = cells[KEY],
        [DESCRIPTION_EXTRA] = cells[EXTRA].data ? cells[EXTRA] : SPAN(""),
    };
    table_describe_column(&describing->description, parts);
}

bool select_description(struct db *db, struct entity *entity)
{
    struct describing describing = {0};
    json_open(&describing.description, JSON_UNNAMED, "[");
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW COLUMNS FROM "));
    column_quote(&sql, entity->config->table);
    struct db_statement checks = {
        .sql = "SELECT check_clause FROM information_schema.check_constraints "
               "WHERE constraint_schema = DATABASE() AND table_name = ?",
        .values = &(struct db_value){DB_TEXT, .text = span_of(entity->config->table)},
        .value_count = 1,
        .on_row = add_check,
        .argument = &describing.checks};
    struct db_statement columns = {buf_text(&sql), .on_row = add_column, .argument = &describing};
    bool described = db_run(db, "DO 0") && (!db_is_mariadb(db) || db_execute(db, &checks)) &&
                     db_execute(db, &columns);

    struct error error;
    json_close(&describing.description, "]");
    if (described && !entity_adopt(entity, buf_span(&describing.description), &error))
        described = db_fail(db, DB_OTHER, error.text);
    buf_free(&describing.description);
    buf_free(&describing.checks);
    buf_free(&sql);
    return described;
}

void select_add_columns(struct buf *sql, const struct table *table)
{
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->is_published)
            continue;
        /* The server prints times, because the two client libraries would do so differently. */
        if (column->kind == COLUMN_DATE || column->kind == COLUMN_DATETIME ||
            column->kind == COLUMN_TIME)
            buf_printf(sql, "%sCAST(%s AS CHAR)", separator, column->sql_name);
        else if (column->kind == COLUMN_BIT)
            buf_printf(sql, "%sCAST(%s AS UNSIGNED)", separator, column->sql_name);
        else
            buf_printf(sql, "%s%s", separator, column->sql_name);
        separator = ", ";
    }
}

struct selection {
    const struct table *table;
    struct selected *rows;
    size_t count;
    bool is_altered;
    size_t bytes;
};

static void take_row(const struct span *cells, void *argument)
{
    struct selection *selection = argument;
    int64_t id = 0;
    selection->is_altered |= !span_to_id(cells[0], &id);
    for (struct selected *each = selection->rows; each < selection->rows + selection->count;
         each++) {
        if (each->id != id || each->found != SELECTED_NONE)
            continue;
        each->found = SELECTED_LEFT_OUT;
        if (selection->bytes >= SELECT_MAX_BYTES)
            continue;
        enum row_result result = row_encode(selection->table, cells + 1, each->row);
        selection->bytes += each->row->length;
        each->found = result == ROW_ENCODED ? SELECTED_ROW : SELECTED_TOO_LARGE;
        selection->is_altered |= result == ROW_MISDESCRIBED;
    }
}

static bool select_once(struct db *db, const struct table *table, struct selected *rows,
                        size_t count)
{
    /* Three sizes of statement, filled up by repeating an id, serve every count. */
    size_t width = count == 1 ? 1 : count <= 16 ? 16 : SELECT_MAX_IDS;
    struct db_value ids[SELECT_MAX_IDS];
    struct buf sql = {0};
    buf_printf(&sql, "SELECT %s, ", table->key->sql_name);
    select_add_columns(&sql, table);
    buf_printf(&sql, " FROM %s WHERE %s IN (", table->sql_name, table->key->sql_name);
    for (size_t i = 0; i < width; i++) {
        struct selected *row = &rows[MIN(i, count - 1)];
        row->found = SELECTED_NONE;
        buf_clear(row->row);
        ids[i] = (struct db_value){DB_INTEGER, .integer = row->id};
        buf_add(&sql, i + 1 < width ? SPAN("?,") : SPAN("?)"));
    }
    struct selection selection = {table, rows, count, false, 0};
    struct db_statement statement = {buf_text(&sql), ids, width, take_row, .argument = &selection};
    int64_t began = clock_micros();
    counter_add(COUNT_LOADS, 1);
    bool done = db_execute(db, &statement);
    counter_time(COUNT_LOAD_TIME, began);
    buf_free(&sql);
    return done && (!selection.is_altered || db_fail(db, DB_ALTERED, "a column has changed type"));
}

bool select_rows(struct db *db, struct entity *entity, struct selected *rows, size_t count)
{
    assert(entity->table && count >= 1 && count <= SELECT_MAX_IDS);
    return select_once(db, entity->table, rows, count) ||
           (db_fault(db) == DB_ALTERED && select_description(db, entity) &&
            select_once(db, entity->table, rows, count));
}

bool select_try(struct db *db, struct entity *entity)
{
    struct buf row = {0};
    bool is_readable = select_description(db, entity) &&
                       select_rows(db, entity, &(struct selected){.row = &row}, 1);
    buf_free(&row);
    return is_readable;
}
