#include "db/select.h"

#include "base/clock.h"
#include "db/results.h"
#include "db/statement.h"
#include "entity/row.h"
#include "shm/counters.h"

struct selection {
    const struct table *table;
    struct selected *const *rows;
    size_t count;
    size_t bytes;
    bool is_altered;
    struct buf id;
};

static void encode(struct selection *selection, struct selected *into, const struct span *cells)
{
    enum row_result result = row_encode(selection->table, cells, into->row);
    selection->bytes += into->row->length;
    selection->is_altered |= result == ROW_MISDESCRIBED;
    into->found = result == ROW_ENCODED ? SELECTED_ROW : SELECTED_TOO_LARGE;
}

/*
 * The collation may have matched a row whose id differs from the requested id, for example in case.
 * A change to that row would not invalidate this id, so the row is given only for exactly its own.
 * See ID_ANY_SPELLING.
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
    for (size_t i = 0; i < selection->count; i++) {
        struct selected *each = selection->rows[i];
        if (each->found != SELECTED_NONE || strcmp(each->id, id) != 0)
            continue;
        each->found = SELECTED_LEFT_OUT;
        if (selection->bytes < SELECT_MAX_BYTES)
            encode(selection, each, cells + table->id.count);
    }
}

static bool select_by_key(struct db *db, const struct table *table, struct selected *const *rows,
                          size_t count)
{
    struct selection selection = {table, rows, .count = count};
    const char *ids[SELECT_MAX_IDS];
    struct match match = {0};
    for (size_t i = 0; i < count; i++)
        ids[i] = rows[i]->id;
    buf_add(&match.sql, SPAN("SELECT "));
    for (size_t i = 0; i < table->id.count; i++) {
        if (table->id.columns[i]->kind == COLUMN_INTEGER)
            buf_add(&match.sql, span_of(table->id.columns[i]->sql_name));
        else
            match_add_id_value(&match.sql, "", table->id.columns[i]);
        buf_add(&match.sql, SPAN(", "));
    }
    statement_add_columns(&match.sql, table);
    buf_printf(&match.sql, " FROM %s WHERE ", table->sql_name);
    /* The ids are padded to one of three counts, so that only three statements are prepared. */
    match_add_any(&match, table, ids, count, count == 1 ? 1 : count <= 16 ? 16 : SELECT_MAX_IDS);
    match_add_where(&match.sql, table);
    int64_t began = clock_micros();
    counter_add(COUNT_LOADS, 1);
    bool done = match_execute(
        db, &match, &(struct db_statement){.on_row = take_row, &selection, .zone = table->zone});
    counter_time(COUNT_LOAD_TIME, began);
    buf_free(&selection.id);
    return done && (!selection.is_altered || db_fail(db, DB_ALTERED, "a column has changed type"));
}

static bool select_once(struct db *db, const struct table *table, struct selected *rows,
                        size_t count)
{
    struct selected *kinds[2][SELECT_MAX_IDS];
    size_t counts[2] = {0};
    for (struct selected *each = rows; each < rows + count; each++) {
        bool has_versions = id_has_versions(table->config, each->id);
        *each = (struct selected){each->id, .row = each->row};
        buf_clear(each->row);
        kinds[has_versions][counts[has_versions]++] = each;
    }
    return table->config->is_bare_table ||
           ((!counts[false] || select_by_key(db, table, kinds[false], counts[false])) &&
            (!counts[true] || results_select(db, table, kinds[true], counts[true])));
}

bool select_rows(struct db *db, struct entity *entity, struct selected *rows, size_t count)
{
    assert(entity->table && count >= 1 && count <= SELECT_MAX_IDS);
    return select_once(db, entity->table, rows, count) ||
           (db_fault(db) == DB_ALTERED && describe_table(db, entity) &&
            select_once(db, entity->table, rows, count));
}

/* No row has the id ID_OF_NONE, but MySQL still checks the whole statement. */
bool select_try(struct db *db, struct entity *entity)
{
    struct buf row = {0};
    bool is_readable =
        describe_table(db, entity) &&
        (entity_is_query(entity)
             ? results_try(db, entity->table)
             : select_rows(db, entity, &(struct selected){ID_OF_NONE, .row = &row}, 1));
    buf_free(&row);
    return is_readable;
}
