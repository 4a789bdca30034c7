#include "db/fit.h"

#include "db/expressions.h"
#include "db/json_literal.h"
#include "db/match.h"
#include "entity/datetime.h"

#include <ctype.h>
#include <stdio.h>

/* Reads a row of two numbers. NULL becomes INT64_MIN. */
static void take_pair(const struct span *cells, void *argument)
{
    int64_t *pair = argument;
    for (size_t i = 0; i < 2; i++) {
        char *text = cells[i].data ? span_copy(cells[i]) : NULL;
        pair[i] = text ? strtoll(text, NULL, 10) : INT64_MIN;
        free(text);
    }
}

static bool select_pair(struct db *db, const struct table *table, struct match *match,
                        int64_t pair[static 2])
{
    return match_execute(db, match,
                         &(struct db_statement){.on_row = take_pair, pair, .zone = table->zone});
}

/* Refuses the field. Returns true, since MySQL has not failed. */
static bool refuse(struct fit *fit, const struct field *field, struct error *error)
{
    failure(error, "%s %s", field->column->field, error->text);
    return fit->is_refused = true;
}

/*
 * Checks a TIMESTAMP by a round trip through the server. Out of range, FROM_UNIXTIME returns NULL,
 * which would be stored as NULL or as the current time.
 */
static bool check_instant(struct db *db, const struct table *table, const struct field *field,
                          struct fit *fit, struct error *error)
{
    int64_t seconds = field->micros / 1000000;
    int64_t pair[2] = {0};
    struct match match = {0};
    buf_add(&match.sql, SPAN("SELECT UNIX_TIMESTAMP(CAST(FROM_UNIXTIME(CAST(? AS SIGNED)) AS "
                             "CHAR)), TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())"));
    match_bind(&match, (struct db_value){DB_INTEGER, .integer = seconds});
    if (!select_pair(db, table, &match, pair))
        return false;
    if (seconds < 1 || pair[0] < 1) {
        failure(error, "is outside the range of a TIMESTAMP, which starts at 1970-01-01T00:00:01Z "
                       "and on most servers ends at 2038-01-19T03:14:07Z");
        return refuse(fit, field, error);
    }
    if (pair[0] != seconds)
        snprintf(fit->zone, sizeof fit->zone, "%c%02d:%02d", pair[1] < 0 ? '-' : '+',
                 (int)(llabs(pair[1]) / 60 % 24), (int)(llabs(pair[1]) % 60));
    return true;
}

/*
 * Checks that text would be stored unchanged. An old character set may store a look-alike in place
 * of a character, as sjis does with a backslash. And a TEXT column silently drops white space
 * beyond its size, which is counted in bytes of the column's character set.
 */
static bool check_text(struct db *db, const struct table *table, const struct field *field,
                       struct fit *fit, struct error *error)
{
    const struct column *column = field->column;
    struct span text = buf_span(&field->value);
    struct span charset = {column->collation, strcspn(column->collation, "_")};
    bool may_be_cut =
        column->size && text.length && isspace((unsigned char)text.data[text.length - 1]);
    if (!may_be_cut && strncmp(column->collation, "utf", strlen("utf")) == 0)
        return true;
    int64_t pair[2] = {0};
    struct match match = {0};
    buf_printf(
        &match.sql,
        "SELECT CAST(CONVERT(CONVERT(v USING %.*s) USING utf8mb4) AS BINARY) = CAST(v AS BINARY), "
        "LENGTH(CONVERT(v USING %.*s)) FROM (SELECT CONVERT(? USING utf8mb4) v) sent",
        SPAN_FORMAT(charset), SPAN_FORMAT(charset));
    match_bind(&match, (struct db_value){DB_TEXT, .text = text});
    if (!select_pair(db, table, &match, pair))
        return false;
    if (pair[0] != 1)
        failure(error, "has a character that its column's character set, %.*s, cannot hold",
                SPAN_FORMAT(charset));
    else if (column->size && pair[1] > (int64_t)column->size)
        failure(error, "can be %zu bytes long at most", column->size);
    else
        return true;
    return refuse(fit, field, error);
}

/* MariaDB keeps a document's text. MySQL rounds a long number to a double. */
static bool check_document(const struct field *field, struct fit *fit, struct error *error)
{
    struct span number = json_literal_find_unfit(buf_span(&field->value));
    if (!number.length)
        return true;
    failure(error, "has the number %.*s, which MySQL's JSON would round; send it as a string",
            (int)MIN(number.length, 80), number.data);
    return refuse(fit, field, error);
}

static bool check_field(struct db *db, const struct table *table, const struct field *field,
                        struct fit *fit, struct error *error)
{
    if (field->is_instant)
        return check_instant(db, table, field, fit, error);
    if (field->column->kind == COLUMN_JSON)
        return db_is_mariadb(db) || check_document(field, fit, error);
    return field->column->kind != COLUMN_TEXT || !field->column->collation ||
           check_text(db, table, field, fit, error);
}

bool fit_check(struct db *db, const struct table *table, const struct body *body, struct fit *fit,
               struct error *error)
{
    *fit = (struct fit){0};
    for (const struct field *field = body->fields;
         field < body->fields + body->count && !fit->is_refused; field++)
        if (!field->is_null && !field->is_unchanged && !check_field(db, table, field, fit, error))
            return false;
    return true;
}

static void take_default(const struct span *cells, void *argument)
{
    struct field *field = argument;
    field->is_null = !cells[0].data;
    if (field->is_null)
        return;
    if (field->column->kind != COLUMN_INSTANT)
        buf_add(&field->value, cells[0]);
    else if (datetime_add_zoned(&field->value, cells[0]))
        field->is_instant = datetime_parse_instant(buf_span(&field->value), &field->micros);
}

/* The value is cast as the column would cast it, so that it makes the id that the row will have. */
static void add_cast(struct buf *sql, const struct column *column, const char *expression)
{
    if (column->kind == COLUMN_INSTANT)
        buf_printf(sql, "CONCAT(CAST((%s) AS DATETIME(%zu)), '@', IFNULL(UNIX_TIMESTAMP((%s)), 0))",
                   expression, column->scale, expression);
    else if (column->kind == COLUMN_DATETIME || column->kind == COLUMN_TIME)
        buf_printf(sql, "CAST(CAST((%s) AS %s(%zu)) AS CHAR)", expression,
                   column->kind == COLUMN_TIME ? "TIME" : "DATETIME", column->scale);
    else if (column->kind == COLUMN_DATE)
        buf_printf(sql, "CAST(CAST((%s) AS DATE) AS CHAR)", expression);
    else if (column_is_number(column))
        buf_printf(sql, "CAST((%s) AS DECIMAL(65, %zu))", expression,
                   column->kind == COLUMN_DECIMAL ? column->scale : 0);
    else
        buf_printf(sql, "CAST((%s) AS %s)", expression,
                   column->kind == COLUMN_BINARY ? "BINARY" : "CHAR");
}

/* A default that names another column cannot be selected, so the client must supply the key. */
static bool add_default(struct db *db, const struct table *table, const struct column *column,
                        struct body *body)
{
    struct buf expression = {0};
    struct buf sql = {0};
    struct field field = {column, .is_null = true};
    bool done = expressions_read_default(db, table, column, &expression);
    if (done && expression.length) {
        buf_add(&sql, SPAN("SELECT "));
        add_cast(&sql, column, buf_text(&expression));
        done = db_query(db, &(struct db_statement){buf_text(&sql), .on_row = take_default, &field,
                                                   .zone = table->zone}) ||
               db_fault(db) == DB_ALTERED;
    }
    if (!field.is_null)
        body->fields[body->count++] = field;
    buf_free(&expression);
    buf_free(&sql);
    return done;
}

bool fit_add_default_key(struct db *db, const struct table *table, struct body *body)
{
    for (size_t i = 0; i < table->key.count; i++) {
        const struct column *column = table->key.columns[i];
        if (column->has_default && !body_field(body, column) &&
            !add_default(db, table, column, body))
            return false;
    }
    return true;
}
