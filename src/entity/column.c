#include "entity/column.h"

#include "base/json.h"

#include <ctype.h>
#include <stdio.h>

/* Each name has a space on both sides. A type that is not here is served as text. */
static const struct {
    const char *names;
    enum column_kind kind;
    unsigned bits;
} types[] = {
    {" tinyint ", COLUMN_INTEGER, 8},
    {" smallint year ", COLUMN_INTEGER, 16},
    {" mediumint ", COLUMN_INTEGER, 24},
    {" int ", COLUMN_INTEGER, 32},
    {" bigint ", COLUMN_INTEGER, 64},
    {" bit ", COLUMN_BIT, 0},
    {" decimal ", COLUMN_DECIMAL, 0},
    {" float double ", COLUMN_REAL, 0},
    {" json ", COLUMN_JSON, 0},
    {" date ", COLUMN_DATE, 0},
    {" datetime timestamp ", COLUMN_DATETIME, 0},
    {" time ", COLUMN_TIME, 0},
    {" binary varbinary tinyblob blob mediumblob longblob vector ", COLUMN_BINARY, 0},
    {" geometry point linestring polygon multipoint multilinestring ", COLUMN_BINARY, 0},
    {" multipolygon geometrycollection geomcollection ", COLUMN_BINARY, 0},
};

static size_t take_argument(struct span *type, struct span opener)
{
    uint64_t number = 0;
    return span_take(type, opener) && span_to_unsigned(span_take_digits(type), 65535, &number)
               ? number
               : 0;
}

/* Reads "'a','it''s')". */
static void read_labels(struct texts *labels, struct span rest)
{
    struct buf label = {0};
    while (buf_take_quoted(&label, &rest, '\'')) {
        texts_add(labels, buf_span(&label));
        span_take(&rest, SPAN(","));
    }
    buf_free(&label);
}

static size_t text_size(struct span name)
{
    return span_equals(name, SPAN("tinytext")) ? UINT8_MAX
           : span_equals(name, SPAN("text"))   ? UINT16_MAX
                                               : 0;
}

static void read_type(struct column *column, const char *type, bool is_standard)
{
    struct span rest = span_of(type);
    struct span name = span_take_any(&rest, "abcdefghijklmnopqrstuvwxyz0123456789");
    size_t first = take_argument(&rest, SPAN("("));
    size_t second = take_argument(&rest, SPAN(","));
    char word[32];
    snprintf(word, sizeof word, " %.*s ", SPAN_FORMAT(name));
    column->kind = COLUMN_TEXT;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strstr(types[i].names, word)) {
            column->kind = types[i].kind;
            column->bits = types[i].bits;
        }
    }
    column->is_long = column->kind == COLUMN_JSON || strstr(word, "text ") || strstr(word, "blob ");
    column->is_year = span_equals(name, SPAN("year"));
    column->is_uuid = span_equals(name, SPAN("uuid"));
    column->is_single = span_equals(name, SPAN("float"));
    column->is_padded = span_equals(name, SPAN("char"));
    column->is_set = span_equals(name, SPAN("set"));
    column->is_timestamp = span_equals(name, SPAN("timestamp"));
    if (column->is_timestamp && is_standard)
        column->kind = COLUMN_INSTANT;
    /* Without an offset, a TIMESTAMP is ambiguous in the hour that repeats when clocks go back. */
    column->is_exact = column->kind == COLUMN_BINARY
                           ? strstr(word, "binary ") || strstr(word, "blob ")
                           : column->kind != COLUMN_REAL && column->kind != COLUMN_JSON &&
                                 (!column->is_timestamp || is_standard);
    column->is_unsigned = column->kind == COLUMN_BIT || strstr(type, " unsigned");
    bool has_precision = column->kind == COLUMN_DECIMAL || column->kind == COLUMN_REAL;
    column->precision = has_precision ? first : 0;
    column->scale = has_precision ? second : first;
    column->size = span_equals(name, SPAN("binary")) ? first : text_size(name);
    if (column->kind == COLUMN_BIT)
        column->bits = (unsigned)MIN(MAX(first, 1), 64);
    if (column->is_padded || span_equals(name, SPAN("varchar")))
        column->length = first;
    if (span_equals(name, SPAN("enum")) || column->is_set)
        read_labels(&column->labels, rest);
}

/* type_id, TYPE_ID and TypeId all become typeId. */
static char *camel_case(const char *name)
{
    char *field = NEW(char, strlen(name) + 1);
    bool is_shouted = !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (*c == '_' && length && isalnum(c[1]))
            field[length++] = (char)toupper(*++c);
        else if (is_shouted || !length)
            field[length++] = (char)tolower(*c);
        else
            field[length++] = (char)*c;
    }
    return field;
}

void column_init(struct column *column, const char *name, const char *type, const char *extra,
                 const struct entity_config *config)
{
    struct buf quoted = {0};
    column_quote(&quoted, name);
    *column = (struct column){
        .name = span_copy(span_of(name)),
        .sql_name = buf_text(&quoted),
        .field = config->names == NAMES_CAMEL ? camel_case(name) : span_copy(span_of(name)),
        /* The space excludes DEFAULT_GENERATED, which MySQL reports for a column's default. */
        .is_generated = strstr(extra, " GENERATED"),
        .is_numbered = strstr(extra, "auto_increment"),
        .is_invisible = strstr(extra, "INVISIBLE"),
    };
    json_quote(&column->member, span_of(column->field));
    read_type(column, type, config_is_standard(config));
}

void column_free(struct column *column)
{
    free(column->name);
    free(column->sql_name);
    free(column->field);
    free(column->collation);
    free(column->expression);
    texts_free(&column->labels);
    buf_free(&column->member);
}

bool column_is_number(const struct column *column)
{
    return column->kind == COLUMN_INTEGER || column->kind == COLUMN_BIT ||
           column->kind == COLUMN_DECIMAL || column->kind == COLUMN_REAL;
}

bool column_has_date(const struct column *column)
{
    return column->kind == COLUMN_DATE || column->kind == COLUMN_DATETIME ||
           column->kind == COLUMN_INSTANT;
}

bool column_is_time(const struct column *column)
{
    return column_has_date(column) || column->kind == COLUMN_TIME;
}

/* An ENUM with no default takes its first label. */
bool column_is_required(const struct column *column)
{
    return !column->is_nullable && !column->has_default && !column->is_numbered &&
           !column->is_generated && (!column->labels.count || column->is_set);
}

void column_quote(struct buf *sql, const char *name)
{
    buf_add(sql, SPAN("`"));
    for (const char *c = name; *c; c++)
        buf_add(sql, *c == '`' ? SPAN("``") : (struct span){c, 1});
    buf_add(sql, SPAN("`"));
}
