#include "db/match.h"

#include "entity/datetime.h"

void match_bind(struct match *match, struct db_value value)
{
    buf_add(&match->values, (struct span){(const char *)&value, sizeof value});
}

static void hold(struct match *match, const char *allocation)
{
    buf_add(&match->held, (struct span){(const char *)&allocation, sizeof allocation});
}

static struct span hold_copy(struct match *match, struct span text)
{
    if (text.data) {
        text.data = memcpy(NEW(char, text.length), text.data, text.length);
        hold(match, text.data);
    }
    return text;
}

void match_bind_copy(struct match *match, struct db_value value)
{
    value.text = hold_copy(match, value.text);
    match_bind(match, value);
}

void match_add_collated(struct buf *sql, const char *text, struct span collation)
{
    struct span rest = collation;
    struct span charset = span_cut(&rest, '_');
    buf_printf(sql, "CONVERT(%s USING %.*s) COLLATE %.*s", text, SPAN_FORMAT(charset),
               SPAN_FORMAT(collation));
}

void match_add_text(struct buf *sql, struct span text)
{
    buf_add(sql, SPAN("_utf8mb4 x'"));
    buf_add_hex(sql, text);
    buf_add(sql, SPAN("'"));
}

void match_add_where(struct buf *sql, const struct table *table)
{
    if (table->config->where.sql)
        buf_printf(sql, " AND %s", table->config->where.sql);
}

void match_add_id_value(struct buf *sql, const char *row, const struct column *column)
{
    if (column->kind == COLUMN_INSTANT) {
        buf_printf(
            sql,
            "CAST(IF(%s%s IS NULL, NULL, CONCAT('@', IFNULL(UNIX_TIMESTAMP(%s%s), 0))) AS BINARY)",
            row, column->sql_name, row, column->sql_name);
        return;
    }
    buf_printf(sql,
               column->kind == COLUMN_TEXT  ? "CAST(CONVERT(%s%s USING utf8mb4) AS BINARY)"
               : column->kind == COLUMN_BIT ? "CAST(%s%s + 0 AS BINARY)"
                                            : "CAST(%s%s AS BINARY)",
               row, column->sql_name);
}

/*
 * Splits an id into its columns' values, which `match` then owns. If the id is not valid,
 * every value is SQL's NULL.
 */
static void split(struct match *match, const struct table *table, const char *id,
                  struct span values[static COLUMNS_MAX_PARTS])
{
    struct buf bytes = {0};
    if (!id_to_values(table, id, &bytes, values))
        memset(values, 0, COLUMNS_MAX_PARTS * sizeof *values);
    hold(match, bytes.data);
}

struct db_value match_integer(struct span text)
{
    if (!text.data)
        return (struct db_value){.type = DB_NULL};
    uint64_t number = 0;
    bool is_negative = span_take(&text, SPAN("-"));
    bool is_number = span_to_unsigned(text, UINT64_MAX, &number);
    assert(is_number);
    return (struct db_value){!is_negative && number > INT64_MAX ? DB_UNSIGNED : DB_INTEGER,
                             .integer = (int64_t)(is_negative ? -number : number)};
}

static struct db_value value_of(const struct column *column, struct span text)
{
    if (!text.data || column->kind == COLUMN_INTEGER || column->kind == COLUMN_BIT)
        return match_integer(text);
    return (struct db_value){column->kind == COLUMN_BINARY ? DB_BYTES : DB_TEXT, .text = text};
}

/*
 * Appends a value cast to the column's own type, so that the column's index is used. A value that
 * the column cannot hold then matches nothing, whereas a bare ? would fail the whole statement,
 * with all its other ids.
 */
static void add_value(struct match *match, const struct column *column, struct span text)
{
    if (column_is_collated(column))
        match_add_collated(&match->sql, "CONVERT(? USING utf8mb4)", span_of(column->collation));
    else if (column->kind == COLUMN_DECIMAL)
        buf_printf(&match->sql, "CAST(? AS DECIMAL(65, %zu))", column->scale);
    else
        buf_add(&match->sql, column->kind == COLUMN_DATE       ? SPAN("CAST(? AS DATE)")
                             : column->kind == COLUMN_DATETIME ? SPAN("CAST(? AS DATETIME(6))")
                             : column->kind == COLUMN_TIME     ? SPAN("CAST(? AS TIME(6))")
                                                               : SPAN("?"));
    match_bind(match, value_of(column, text));
}

void match_add_seconds(struct match *match, struct db_value micros)
{
    buf_add(&match->sql, SPAN("(CAST(? AS SIGNED) * 0.000001)"));
    match_bind(match, micros);
}

/*
 * Appends an exact comparison for a TIMESTAMP, and a range that lets MySQL use the index. An index
 * is searched by wall-clock time in the session's zone. In the hour that repeats when the clocks go
 * back, MySQL maps such a time to only one of its two instants. So for an instant t, the range is
 * widened on each side by
 *
 *   2 * |UNIX_TIMESTAMP(FROM_UNIXTIME(t)) - t| seconds
 *
 * which is 0 for every instant except the one that MySQL does not choose.
 */
static void add_instant(struct match *match, const struct column *column, struct span text)
{
    struct db_value micros = {DB_INTEGER, .integer = 0};
    if (!text.data || !(datetime_is_zero(text) || datetime_parse_instant(text, &micros.integer)))
        micros.type = DB_NULL;
    buf_printf(&match->sql, "IFNULL(UNIX_TIMESTAMP(%s), 0) = ", column->sql_name);
    match_add_seconds(match, micros);
    if (micros.type != DB_NULL && !micros.integer) {
        buf_printf(&match->sql, " AND %s < '1970-01-03'", column->sql_name);
        return;
    }
    for (size_t end = 0; end < 2; end++) {
        buf_printf(&match->sql, " AND %s %s FROM_UNIXTIME(", column->sql_name, end ? "<=" : ">=");
        match_add_seconds(match, micros);
        buf_printf(&match->sql, ") %s INTERVAL 2 * ROUND(ABS(UNIX_TIMESTAMP(FROM_UNIXTIME(",
                   end ? "+" : "-");
        match_add_seconds(match, micros);
        buf_add(&match->sql, SPAN(")) - "));
        match_add_seconds(match, micros);
        buf_add(&match->sql, SPAN(")) SECOND"));
    }
}

static void add_equal(struct match *match, const struct column *column, struct span text)
{
    if (column->kind == COLUMN_INSTANT) {
        add_instant(match, column, text);
        return;
    }
    buf_printf(&match->sql, "%s = ", column->sql_name);
    add_value(match, column, text);
}

/* Rules out the rows that MySQL finds for another value than their own. */
static void add_exactness(struct match *match, const struct column *column, struct span text)
{
    if (column->is_year) { /* a YEAR of 2005 equals both 5 and 2005 */
        buf_printf(&match->sql, " AND %s + 0 = ?", column->sql_name);
        match_bind(match, value_of(column, text));
    }
    if (column->labels.count && column_is_collated(column)) { /* '2' can mean the second label */
        buf_printf(&match->sql, " AND CONCAT(%s) = ", column->sql_name);
        add_value(match, column, text);
    }
    if (column->kind != COLUMN_TEXT ||
        (column->collation && !strncmp(column->collation, "utf8mb4", 7)))
        return;
    /* A character that the column's set lacks becomes "?", and an INET6 has many spellings. */
    buf_add(&match->sql, SPAN(" AND CAST(CONVERT("));
    if (column->collation)
        add_value(match, column, text);
    else
        buf_add(&match->sql, span_of(column->sql_name));
    buf_add(&match->sql, SPAN(" USING utf8mb4) AS BINARY) = ?"));
    match_bind(match, (struct db_value){text.data ? DB_BYTES : DB_NULL, .text = text});
}

void match_add_equal(struct match *match, const struct column *column, struct span value)
{
    value = hold_copy(match, value);
    add_equal(match, column, value);
    add_exactness(match, column, value);
}

static void add_id(struct match *match, const struct table *table, const char *id,
                   void (*add)(struct match *, const struct column *, struct span))
{
    struct span values[COLUMNS_MAX_PARTS];
    split(match, table, id, values);
    for (size_t i = 0; i < table->id.count; i++) {
        buf_add(&match->sql, i ? SPAN(" AND ") : SPAN(""));
        add(match, table->id.columns[i], values[i]);
    }
}

void match_add_id(struct match *match, const struct table *table, const char *id)
{
    add_id(match, table, id, match_add_equal);
}

void match_add_any(struct match *match, const struct table *table, const char *const *ids,
                   size_t count, size_t width)
{
    const struct column *only = table->id.count == 1 && table->id.columns[0]->kind != COLUMN_INSTANT
                                    ? table->id.columns[0]
                                    : NULL;
    struct span values[COLUMNS_MAX_PARTS] = {{0}};
    buf_printf(&match->sql, "%s%s(", only ? only->sql_name : "", only ? " IN " : "");
    for (size_t i = 0; i < width; i++) {
        if (i)
            buf_add(&match->sql, only ? SPAN(",") : SPAN(" OR "));
        if (only && i < count)
            split(match, table, ids[i], values);
        if (only)
            add_value(match, only, values[0]);
        else
            add_id(match, table, ids[MIN(i, count - 1)], add_equal);
    }
    buf_add(&match->sql, SPAN(")"));
}

void match_add_any_text(struct match *match, struct span text)
{
    if (text.data && span_utf8_count(text) != text.length) /* Every character set has ASCII. */
        buf_add(&match->texts, (struct span){(const char *)&match->sql.length, sizeof(size_t)});
    buf_add(&match->sql, SPAN("?"));
    match_bind_copy(match, (struct db_value){text.data ? DB_TEXT : DB_NULL, .text = text});
}

/* A text that has a collation of its own has the column converted, which cannot fail. */
static bool execute_widened(struct db *db, const struct match *match, const bool *widens,
                            struct db_statement statement)
{
    const size_t *places = (const size_t *)match->texts.data;
    struct buf sql = {0};
    size_t at = 0;
    for (size_t i = 0; i < match->texts.length / sizeof *places; i++) {
        buf_add(&sql, (struct span){match->sql.data + at, places[i] - at});
        buf_add(&sql,
                widens[i] ? SPAN("(CONVERT(? USING utf8mb4) COLLATE utf8mb4_bin)") : SPAN("?"));
        at = places[i] + 1;
    }
    buf_add(&sql, (struct span){match->sql.data + at, match->sql.length - at});
    statement.sql = buf_text(&sql);
    bool done = db_execute(db, &statement);
    buf_free(&sql);
    return done;
}

/*
 * MySQL does not say which comparison it refused. So all are widened, and then each in turn gets
 * its column's collation back, unless that fails. A select list comes last, since it fails only on
 * a row that is found.
 */
static bool execute_foreign_text(struct db *db, const struct match *match,
                                 const struct db_statement *statement)
{
    size_t count = match->texts.length / sizeof(size_t);
    bool *widens = memset(NEW(bool, count), true, count * sizeof(bool));
    struct db_statement trial = *statement;
    bool done = true;
    trial.on_row = NULL;
    for (size_t i = count; done && count > 1 && i--;) {
        widens[i] = false;
        widens[i] = !execute_widened(db, match, widens, trial);
        done = !widens[i] || db_fault(db) == DB_FOREIGN_TEXT;
    }
    if (match->restart)
        match->restart(statement->argument);
    done = done && execute_widened(db, match, widens, *statement);
    free(widens);
    return done;
}

bool match_execute(struct db *db, struct match *match, struct db_statement *statement)
{
    statement->sql = buf_text(&match->sql);
    statement->values = (const struct db_value *)match->values.data;
    statement->value_count = match->values.length / sizeof *statement->values;
    bool done =
        db_execute(db, statement) || (match->texts.length && db_fault(db) == DB_FOREIGN_TEXT &&
                                      execute_foreign_text(db, match, statement));
    buf_free(&match->texts);
    for (size_t i = 0; i < match->held.length / sizeof(char *); i++)
        free(((char **)match->held.data)[i]);
    buf_free(&match->held);
    buf_free(&match->values);
    buf_free(&match->sql);
    return done;
}
