#include "db/expressions.h"

#define FROM_COLUMNS                                                                               \
    " FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ? AND "

/*
 * Appends an expression from information_schema. With `is_escaped`, it undoes two things that MySQL
 * does and MariaDB does not: a backslash before each quote and backslash, and a second UTF-8
 * encoding of each byte.
 */
static void add_expression(struct buf *sql, struct span text, bool is_escaped)
{
    while (text.length) {
        if (is_escaped && text.length > 1)
            span_take(&text, SPAN("\\"));
        char byte = span_take_front(&text, 1).data[0];
        if (is_escaped && text.length && (byte & 0xFE) == 0xC2)
            byte = (char)((byte & 3) << 6 | (span_take_front(&text, 1).data[0] & 0x3F));
        buf_add(sql, (struct span){&byte, 1});
    }
}

struct reading {
    const struct db *db;
    void *out;
};

static void take_virtual(const struct span *cells, void *argument)
{
    const struct reading *reading = argument;
    struct buf sql = {0};
    add_expression(&sql, cells[1], !db_is_mariadb(reading->db));
    texts_add(reading->out, cells[0]);
    texts_add(reading->out, buf_span(&sql));
    buf_free(&sql);
}

bool expressions_read_virtual(struct db *db, const char *table, struct texts *found)
{
    return db_execute(
        db, &(struct db_statement){"SELECT column_name, generation_expression" FROM_COLUMNS
                                   "extra LIKE '%VIRTUAL%'",
                                   &(struct db_value){DB_TEXT, .text = span_of(table)}, 1,
                                   take_virtual, .argument = &(struct reading){db, found}});
}

/*
 * MariaDB reports every default as SQL. MySQL does so for an expression, a number or bytes, but
 * reports text without quotes.
 */
static void take_default(const struct span *cells, void *argument)
{
    enum {
        DEFAULT,
        QUOTED,
        IS_EXPRESSION,
        IS_TEXT
    };
    const struct reading *reading = argument;
    bool is_mysql = !db_is_mariadb(reading->db);
    bool is_expression = span_equals(cells[IS_EXPRESSION], SPAN("1"));
    /* Both servers show a four-byte character as "?", so a default with a "?" is unknown. */
    if (span_has(cells[DEFAULT], SPAN("?")))
        return;
    bool is_bare = is_mysql && !is_expression && span_equals(cells[IS_TEXT], SPAN("1"));
    add_expression(reading->out, cells[is_bare ? QUOTED : DEFAULT], is_mysql && is_expression);
}

bool expressions_read_default(struct db *db, const struct table *table, const struct column *column,
                              struct buf *sql)
{
    struct db_value names[] = {{DB_TEXT, .text = span_of(table->config->table)},
                               {DB_TEXT, .text = span_of(column->name)}};
    return db_execute(
        db, &(struct db_statement){
                "SELECT column_default, QUOTE(column_default), extra LIKE '%DEFAULT_GENERATED%', "
                "numeric_precision IS NULL AND data_type NOT LIKE '%binary'" FROM_COLUMNS
                "column_name = ? AND column_default IS NOT NULL",
                names, COUNT_OF(names), take_default, .argument = &(struct reading){db, sql}});
}
