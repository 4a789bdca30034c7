#include "db/result.h"

#include "entity/number.h"

#include <stdio.h>

#define USUAL_CELL 256

/* More decimals than this in a field's description mean that their number is not fixed. */
#define MOST_DECIMALS 30

#define BINARY_CHARSET 63

#ifdef MARIADB_PACKAGE_VERSION
typedef my_bool mysql_flag;
#else
typedef bool mysql_flag;
#endif

struct cell {
    union {
        float single;
        double real;
        char text[USUAL_CELL];
    } value;
    unsigned decimals;
    unsigned long length;
    mysql_flag is_null;
    struct buf spill; /* text that is long, or that we printed */
};

/*
 * The client libraries print a FLOAT with only six digits, which loses precision. So FLOAT and
 * DOUBLE are fetched in binary, and printed here.
 */
static void bind_cell(MYSQL_BIND *bind, struct cell *cell, const MYSQL_FIELD *field)
{
    enum enum_field_types type = field->type;
    cell->decimals = field->decimals;
    bool is_real = type == MYSQL_TYPE_FLOAT || type == MYSQL_TYPE_DOUBLE;
    bind->buffer_type = is_real ? type : MYSQL_TYPE_STRING;
    bind->buffer = &cell->value;
    bind->buffer_length = sizeof cell->value;
    bind->length = &cell->length;
    bind->is_null = &cell->is_null;
}

static void print_real(struct cell *cell, bool is_single)
{
    double value = is_single ? cell->value.single : cell->value.real;
    if (cell->decimals <= MOST_DECIMALS)
        number_add_rounded(&cell->spill, value, cell->decimals);
    else
        number_add_shortest(&cell->spill, value, is_single);
}

static bool read_cell(MYSQL_STMT *handle, unsigned index, const MYSQL_BIND *bind, struct cell *cell,
                      struct span *text)
{
    buf_clear(&cell->spill);
    if (cell->is_null) {
        *text = (struct span){0};
    } else if (bind->buffer_type != MYSQL_TYPE_STRING) {
        print_real(cell, bind->buffer_type == MYSQL_TYPE_FLOAT);
        *text = buf_span(&cell->spill);
    } else if (cell->length <= USUAL_CELL) {
        *text = (struct span){cell->value.text, cell->length};
    } else {
        MYSQL_BIND whole = {.buffer_type = MYSQL_TYPE_STRING,
                            .buffer = buf_reserve(&cell->spill, cell->length),
                            .buffer_length = cell->length};
        *text = (struct span){cell->spill.data, cell->length};
        return mysql_stmt_fetch_column(handle, &whole, index, 0) == 0;
    }
    return true;
}

static const char *name_type(const MYSQL_FIELD *field)
{
    static const char *const names[UINT8_MAX + 1] = {
        [MYSQL_TYPE_TINY] = "tinyint",      [MYSQL_TYPE_SHORT] = "smallint",
        [MYSQL_TYPE_INT24] = "mediumint",   [MYSQL_TYPE_LONG] = "int",
        [MYSQL_TYPE_LONGLONG] = "bigint",   [MYSQL_TYPE_YEAR] = "year",
        [MYSQL_TYPE_BIT] = "bit",           [MYSQL_TYPE_NEWDECIMAL] = "decimal",
        [MYSQL_TYPE_FLOAT] = "float",       [MYSQL_TYPE_DOUBLE] = "double",
        [MYSQL_TYPE_DATE] = "date",         [MYSQL_TYPE_TIME] = "time",
        [MYSQL_TYPE_DATETIME] = "datetime", [MYSQL_TYPE_TIMESTAMP] = "timestamp",
        [MYSQL_TYPE_JSON] = "json",         [MYSQL_TYPE_NULL] = "varchar"};
    bool is_long = field->flags & BLOB_FLAG;
    if (names[field->type & UINT8_MAX])
        return names[field->type & UINT8_MAX];
    return field->charsetnr == BINARY_CHARSET ? (is_long ? "longblob" : "varbinary")
                                              : (is_long ? "longtext" : "varchar");
}

static void report_column(const MYSQL_FIELD *field, const struct db_statement *statement)
{
    struct db_column column = {{field->name, field->name_length},
                               .is_nullable = !(field->flags & NOT_NULL_FLAG)};
    char digits[24] = "";
    if (field->type == MYSQL_TYPE_BIT)
        snprintf(digits, sizeof digits, "(%u)", (unsigned)field->length);
    else if (field->type == MYSQL_TYPE_NEWDECIMAL)
        snprintf(digits, sizeof digits, "(%u,%u)",
                 (unsigned)field->length - !(field->flags & UNSIGNED_FLAG) - (field->decimals > 0),
                 field->decimals);
    snprintf(column.type, sizeof column.type, "%s%.10s%s", name_type(field), digits,
             field->flags & UNSIGNED_FLAG ? " unsigned" : "");
    statement->on_column(&column, statement->argument);
}

bool result_read(MYSQL_STMT *handle, const struct db_statement *statement)
{
    MYSQL_RES *metadata = mysql_stmt_result_metadata(handle);
    if (!metadata)
        return true;
    unsigned count = mysql_num_fields(metadata);
    MYSQL_BIND *binds = NEW(MYSQL_BIND, count);
    struct cell *cells = NEW(struct cell, count);
    struct span *texts = NEW(struct span, count);
    for (unsigned i = 0; i < count; i++)
        bind_cell(&binds[i], &cells[i], mysql_fetch_field_direct(metadata, i));
    for (unsigned i = 0; statement->on_column && i < count; i++)
        report_column(mysql_fetch_field_direct(metadata, i), statement);
    mysql_free_result(metadata);

    int status = 0;
    bool healthy = !mysql_stmt_bind_result(handle, binds);
    while (healthy && (status = mysql_stmt_fetch(handle)) != MYSQL_NO_DATA) {
        healthy = status == 0 || status == MYSQL_DATA_TRUNCATED;
        for (unsigned i = 0; healthy && i < count; i++)
            healthy = read_cell(handle, i, &binds[i], &cells[i], &texts[i]);
        if (healthy && statement->on_row)
            statement->on_row(texts, statement->argument);
    }
    for (unsigned i = 0; i < count; i++) {
        buf_free(&cells[i].spill);
        binds[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_STRING};
    }
    /*
     * Replace the bindings before freeing them: MySQL's library writes through the old ones when
     * the statement is executed again.
     */
    healthy = healthy && !mysql_stmt_bind_result(handle, binds);
    free(texts);
    free(cells);
    free(binds);
    return healthy;
}

void result_read_text(MYSQL_RES *result, const struct db_statement *statement)
{
    unsigned count = mysql_num_fields(result);
    struct span *texts = NEW(struct span, count);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (unsigned i = 0; i < count; i++)
            texts[i] = (struct span){row[i], lengths[i]};
        statement->on_row(texts, statement->argument);
    }
    free(texts);
}
