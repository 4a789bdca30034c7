#include "db/select.h"

#include "base/clock.h"
#include "base/json.h"
#include "db/match.h"
#include "entity/row.h"
#include "shm/counters.h"

/* Lists per statement. Each list has its own SELECT, and MySQL opens the table for each. */
#define LISTS_AT_ONCE 32

void select_add_columns(struct buf *sql, const struct table *table)
{
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->is_published)
            continue;
        /* The server prints times, because the two client libraries would do so differently. */
        if (column->kind == COLUMN_INSTANT)
            buf_printf(sql, "%sCONCAT(%s, '@', IFNULL(UNIX_TIMESTAMP(%s), 0))", separator,
                       column->sql_name, column->sql_name);
        else if (column_is_time(column))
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
    size_t bytes;
    bool is_altered;
    struct buf id;
    size_t size;                  /* the most rows that one list returns */
    size_t counts[LISTS_AT_ONCE]; /* the rows received so far for each list */
};

static bool run(struct db *db, struct match *match, void (*on_row)(const struct span *, void *),
                struct selection *selection)
{
    int64_t began = clock_micros();
    counter_add(COUNT_LOADS, 1);
    bool done =
        match_execute(db, match,
                      &(struct db_statement){
                          .on_row = on_row, .argument = selection, .zone = selection->table->zone});
    counter_time(COUNT_LOAD_TIME, began);
    buf_free(&selection->id);
    return done && (!selection->is_altered || db_fail(db, DB_ALTERED, "a column has changed type"));
}

static void encode(struct selection *selection, struct selected *into, const struct span *cells)
{
    size_t before = into->row->length;
    enum row_result result = row_encode(selection->table, cells, into->row);
    selection->bytes += into->row->length - before;
    selection->is_altered |= result == ROW_MISDESCRIBED;
    into->found = result == ROW_ENCODED && into->row->length <= ROW_MAX_BYTES ? SELECTED_ROW
                                                                              : SELECTED_TOO_LARGE;
}

/*
 * The collation may have matched a row whose id differs from the requested id, for example in case.
 * A row is given only to requests for exactly its own id.
 */
static void take_row(const struct span *cells, void *argument)
{
    struct selection *selection = argument;
    const struct table *table = selection->table;
    struct error error;
    if (id_from_values(&selection->id, table, cells, &error) != ID_MADE) {
        selection->is_altered |= table_is_numbered(table);
        return;
    }
    const char *id = buf_text(&selection->id);
    for (struct selected *each = selection->rows; each < selection->rows + selection->count;
         each++) {
        if (each->found != SELECTED_NONE || strcmp(each->id, id) != 0)
            continue;
        each->found = SELECTED_LEFT_OUT;
        if (selection->bytes < SELECT_MAX_BYTES)
            encode(selection, each, cells + table->id.count);
    }
}

static bool select_by_key(struct db *db, struct selection *selection)
{
    const struct table *table = selection->table;
    size_t count = selection->count;
    const char *ids[SELECT_MAX_IDS];
    struct match match = {0};
    for (size_t i = 0; i < count; i++)
        ids[i] = selection->rows[i].id;
    buf_add(&match.sql, SPAN("SELECT "));
    for (size_t i = 0; i < table->id.count; i++) {
        if (table->id.columns[i]->kind == COLUMN_INTEGER)
            buf_add(&match.sql, span_of(table->id.columns[i]->sql_name));
        else
            match_add_id_value(&match.sql, "", table->id.columns[i]);
        buf_add(&match.sql, SPAN(", "));
    }
    select_add_columns(&match.sql, table);
    buf_printf(&match.sql, " FROM %s WHERE ", table->sql_name);
    /* The ids are padded to one of three counts, so that only three statements are prepared. */
    match_add_any(&match, table, ids, count, count == 1 ? 1 : count <= 16 ? 16 : SELECT_MAX_IDS);
    match_add_where(&match.sql, table);
    return run(db, &match, take_row, selection);
}

/* Appends the SELECT of one list. It asks for one row too many, to see whether more follow. */
static void add_list(struct match *match, const struct selection *selection, size_t place,
                     const char *id)
{
    const struct table *table = selection->table;
    buf_printf(&match->sql, "SELECT %zu, ", place);
    select_add_columns(&match->sql, table);
    buf_printf(&match->sql, " FROM %s WHERE ", table->sql_name);
    match_add_id(match, table, id, true);
    match_add_where(&match->sql, table);
    buf_add(&match->sql, SPAN(" ORDER BY "));
    for (size_t i = 0; i < table->order.count; i++)
        buf_printf(&match->sql, "%s%s, ", table->order.columns[i]->sql_name,
                   table->config->order.descending >> i & 1 ? " DESC" : "");
    table_add_key(&match->sql, table);
}

static void take_member(const struct span *cells, void *argument)
{
    struct selection *selection = argument;
    uint64_t place = 0;
    if (!span_to_unsigned(cells[0], selection->count - 1, &place))
        return;
    struct selected *list = &selection->rows[place];
    if (!selection->counts[place]++) {
        list->found = selection->bytes < SELECT_MAX_BYTES ? SELECTED_ROW : SELECTED_LEFT_OUT;
        json_open(list->row, JSON_UNNAMED, "[");
    }
    if (list->found == SELECTED_ROW && selection->counts[place] <= selection->size)
        encode(selection, list, cells + 1);
}

static void close_list(struct selected *list, size_t count)
{
    if (list->found != SELECTED_ROW)
        return;
    json_add_integer(list->row, JSON_UNNAMED, (int64_t)count);
    json_close(list->row, "]");
}

static size_t first_with_id(const struct selected *lists, size_t place)
{
    size_t first = 0;
    while (strcmp(lists[first].id, lists[place].id) != 0)
        first++;
    return first;
}

/*
 * Selects several lists with one UNION ALL. Both servers keep the order of the rows within each
 * part. The parts that pad the statement to a fixed width match no row.
 */
static bool select_lists(struct db *db, struct selection *selection)
{
    struct selected *lists = selection->rows;
    size_t count = selection->count;
    size_t width = count == 1 ? 1 : count <= 8 ? 8 : LISTS_AT_ONCE;
    struct match match = {0};
    for (size_t i = 0; i < width; i++) {
        buf_add(&match.sql, i ? SPAN(" UNION ALL (") : width > 1 ? SPAN("(") : SPAN(""));
        add_list(&match, selection, i,
                 i < count && first_with_id(lists, i) == i ? lists[i].id : NULL);
        buf_printf(&match.sql, " LIMIT %zu%s", selection->size + 1, width > 1 ? ")" : "");
    }
    memset(selection->counts, 0, sizeof selection->counts);
    bool done = run(db, &match, take_member, selection);
    for (size_t i = 0; i < count; i++) {
        const struct selected *first = &lists[first_with_id(lists, i)];
        if (first == &lists[i]) {
            close_list(&lists[i], selection->counts[i]);
        } else if (first->found == SELECTED_ROW && selection->bytes >= SELECT_MAX_BYTES) {
            lists[i].found = SELECTED_LEFT_OUT;
        } else if ((lists[i].found = first->found) == SELECTED_ROW) {
            buf_add(lists[i].row, buf_span(first->row));
            selection->bytes += first->row->length;
        }
    }
    return done;
}

static bool select_once(struct db *db, const struct table *table, struct selected *rows,
                        size_t count)
{
    struct selection selection = {table, rows, count, .size = (size_t)table->config->limit};
    for (size_t i = 0; i < count; i++) {
        rows[i].found = SELECTED_NONE;
        buf_clear(rows[i].row);
    }
    if (table->config->kind == KIND_ENTITY)
        return select_by_key(db, &selection);
    for (size_t at = 0; at < count; at += LISTS_AT_ONCE) {
        selection.rows = rows + at;
        selection.count = MIN(count - at, LISTS_AT_ONCE);
        if (!select_lists(db, &selection))
            return false;
    }
    return true;
}

bool select_rows(struct db *db, struct entity *entity, struct selected *rows, size_t count)
{
    assert(entity->table && count >= 1 && count <= SELECT_MAX_IDS);
    return select_once(db, entity->table, rows, count) ||
           (db_fault(db) == DB_ALTERED && describe_table(db, entity) &&
            select_once(db, entity->table, rows, count));
}

bool select_page(struct db *db, const struct table *table, struct selected *list, size_t offset,
                 size_t size)
{
    struct selection selection = {table, list, 1, .size = size};
    struct match match = {0};
    list->found = SELECTED_NONE;
    buf_clear(list->row);
    add_list(&match, &selection, 0, list->id);
    buf_add(&match.sql, SPAN(" LIMIT ?, ?"));
    match_bind(&match, (struct db_value){DB_INTEGER, .integer = (int64_t)offset});
    match_bind(&match, (struct db_value){DB_INTEGER, .integer = (int64_t)size + 1});
    bool done = run(db, &match, take_member, &selection);
    close_list(list, selection.counts[0]);
    return done;
}

/* No row has the id ID_OF_NONE, but MySQL still checks the whole statement. */
bool select_try(struct db *db, struct entity *entity)
{
    struct buf row = {0};
    bool is_readable = describe_table(db, entity) &&
                       select_rows(db, entity, &(struct selected){ID_OF_NONE, .row = &row}, 1);
    buf_free(&row);
    return is_readable;
}
