#include "db/modify.h"

#include "db/json_literal.h"
#include "db/match.h"
#include "db/statement.h"
#include "entity/datetime.h"
#include "entity/row.h"

#include <mysqld_error.h>

/*
 * Returns the SQL that stands for a bound value. Values are sent as text. Without a cast, a BIT
 * would store the text's bytes, and a YEAR would read "0" as 2000.
 */
static const char *placeholder(const struct column *column)
{
    /* With a bare ?, MySQL would refuse text that the column cannot hold, and name no column. */
    if (column->kind == COLUMN_TEXT)
        return "CONVERT(? USING utf8mb4)";
    if (column->kind == COLUMN_BIT)
        return "CAST(CONVERT(? USING utf8mb4) AS UNSIGNED)";
    return column->kind == COLUMN_INTEGER && column->bits == 16 ? "CAST(? AS SIGNED)" : "?";
}

/* `zone` is the zone in which the statement runs, or empty if it runs in the table's zone. */
static void add_assignment(struct match *match, const struct db *db, const struct table *table,
                           const struct field *field, const char *zone)
{
    const struct column *column = field->column;
    struct span value = buf_span(&field->value);
    buf_printf(&match->sql, "%s = ", column->sql_name);
    if (field->is_unchanged) { /* "c = c" also keeps ON UPDATE from changing the column */
        buf_add(&match->sql, span_of(column->sql_name));
        return;
    }
    if (field->is_instant) {
        buf_add(&match->sql, SPAN("FROM_UNIXTIME"));
        match_add_seconds(match, (struct db_value){DB_INTEGER, .integer = field->micros});
        return;
    }
    if (column->kind == COLUMN_JSON && !field->is_null) {
        if (field->is_merged)
            buf_printf(&match->sql, "JSON_MERGE_PATCH(COALESCE(%s, '{}'), ", column->sql_name);
        json_literal_add(match, value, db_is_mariadb(db));
        buf_add(&match->sql, field->is_merged ? SPAN(")") : SPAN(""));
        return;
    }
    if (*zone && column->is_timestamp && !datetime_is_zero(value))
        buf_printf(&match->sql, "CONVERT_TZ(?, '%s', '%s')", table->zone, zone);
    else
        buf_add(&match->sql, span_of(placeholder(column)));
    match_bind(match, (struct db_value){field->is_null                  ? DB_NULL
                                        : column->kind == COLUMN_BINARY ? DB_BYTES
                                                                        : DB_TEXT,
                                        .text = value});
}

bool modify_row(struct db *db, const struct table *table, enum modify_kind kind, const char *id,
                const struct body *body, const char *zone, bool *found, uint64_t *insert_id)
{
    static const char *const verbs[] = {[MODIFY_UPDATE] = "UPDATE",
                                        [MODIFY_PATCH] = "UPDATE",
                                        [MODIFY_INSERT] = "INSERT INTO",
                                        [MODIFY_DELETE] = "DELETE FROM"};
    const char *key = table->key.columns[0]->sql_name;
    struct match match = {0};
    buf_printf(&match.sql, "%s %s", verbs[kind], table->sql_name);
    if (!body->count && kind == MODIFY_INSERT)
        buf_add(&match.sql, SPAN(" () VALUES ()"));
    else if (!body->count && kind == MODIFY_PATCH)
        buf_printf(&match.sql, " SET %s = %s", key, key);
    for (size_t i = 0; i < body->count; i++) {
        buf_add(&match.sql, i ? SPAN(", ") : SPAN(" SET "));
        add_assignment(&match, db, table, &body->fields[i], zone);
    }
    if (kind != MODIFY_INSERT) {
        buf_add(&match.sql, SPAN(" WHERE "));
        match_add_id(&match, table, id);
    }
    struct db_statement statement = {.zone = *zone ? zone : table->zone};
    bool done = match_execute(db, &match, &statement);
    *found = statement.matched > 0;
    *insert_id = statement.insert_id;
    return done;
}

static void take_look(const struct span *cells, void *argument)
{
    struct look *look = argument;
    look->is_found = true;
    look->on_columns(++cells, look->argument);
    cells += look->column_count;
    if (look->served) {
        buf_clear(look->served);
        if (row_encode(look->table, cells, look->served) != ROW_ENCODED)
            buf_clear(look->served);
    }
    if (!look->row)
        return;
    buf_clear(look->row);
    if (row_encode_as_stored(look->table, cells, look->row) != ROW_ENCODED)
        buf_clear(look->row);
}

bool modify_look(struct db *db, struct look *look)
{
    struct match match = {0};
    buf_add(&match.sql, SPAN("SELECT 1"));
    for (size_t i = 0; i < look->column_count; i++) {
        buf_add(&match.sql, SPAN(", "));
        if (look->columns[i]->kind == COLUMN_REAL) /* whose text would lose digits */
            buf_add(&match.sql, span_of(look->columns[i]->sql_name));
        else
            match_add_id_value(&match.sql, "", look->columns[i]);
    }
    if (look->row || look->served) {
        buf_add(&match.sql, SPAN(", "));
        statement_add_columns(&match.sql, look->table);
    }
    buf_printf(&match.sql, " FROM %s WHERE ", look->table->sql_name);
    match_add_id(&match, look->table, look->id);
    buf_add(&match.sql, look->is_before ? SPAN(" FOR UPDATE") : SPAN(""));
    look->is_found = false;
    return match_execute(
        db, &match,
        &(struct db_statement){.on_row = take_look, .argument = look, .zone = look->table->zone});
}

/* MySQL quotes the offending value first, so the column is the one that it mentions last. */
static const struct column *find_mentioned(const struct table *table, const char *message)
{
    for (size_t at = strlen(message); at-- > 0;) {
        if (message[at] != '\'' && message[at] != '`' && message[at] != '.')
            continue;
        for (size_t i = 0; i < table->column_count; i++) {
            struct span rest = span_of(message + at + 1);
            if (span_take(&rest, span_of(table->columns[i].name)) &&
                span_take_any(&rest, "'`").length)
                return &table->columns[i];
        }
    }
    return NULL;
}

/* MySQL's own message about a conflict is not passed on: it may quote unpublished columns. */
void modify_explain(const struct db *db, const struct table *table, struct error *error)
{
    const struct column *column = find_mentioned(table, db_error(db));
    const struct column *key = table->key.columns[0];
    unsigned code = db_error_code(db);
    if (code == ER_DUP_ENTRY)
        failure(error, "another row has the same %s",
                key->is_primary && strstr(db_error(db), "PRIMARY'")
                    ? (table->key.count == 1 ? key->field : "key")
                : column ? column->field
                         : "value in a unique key");
    else if (db_fault(db) == DB_CONFLICT)
        failure(error, "the change would break a foreign key");
    else if (column && code == ER_NO_DEFAULT_FOR_FIELD)
        failure(error, "%s is required", column->field);
    else
        failure(error, "%s was refused by MySQL: %s", column ? column->field : "the row",
                db_error(db));
}
