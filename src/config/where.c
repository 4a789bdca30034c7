/*
 * The text is tokenized and written out again, so MySQL sees only tokens that this file knows. A
 * word that is not a keyword is put in backquotes, so MySQL can only read it as a column. For
 * example, "status=1 and stock>0" becomes "(`status` = 1 and `stock` > 0)". Checking the grammar is
 * left to MySQL.
 */
#include "config/where.h"

#include "base/buf.h"

#include <ctype.h>

#define MAX_DEPTH 32

/* Each word has a space on both sides. */
static const char keywords[] = " AND OR XOR NOT IS NULL TRUE FALSE IN BETWEEN LIKE ESCAPE REGEXP "
                               "RLIKE DIV MOD BINARY CASE WHEN THEN ELSE END ";
static const char functions[] =
    " ABS CHAR_LENGTH COALESCE CONCAT DATE FIND_IN_SET GREATEST IF IFNULL ISNULL JSON_CONTAINS "
    "JSON_EXTRACT JSON_LENGTH JSON_UNQUOTE JSON_VALUE LEAST LEFT LENGTH LOWER NULLIF RIGHT "
    "SUBSTRING TRIM UPPER YEAR ";
static const char clocks[] =
    " NOW CURDATE CURTIME SYSDATE UNIX_TIMESTAMP CURRENT_DATE CURRENT_TIME "
    "CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME "
    "UTC_TIMESTAMP ";
static const char queries[] = " SELECT EXISTS UNION FROM TABLE VALUES WITH ";
static const char clauses[] = " WHERE ORDER GROUP HAVING LIMIT INTO FOR CURRENT_USER CURRENT_ROLE ";
static const char unknown[] = " COLLATE INTERVAL LEADING TRAILING BOTH ";

struct reading {
    struct span rest;
    struct buf sql;
    struct where *where;
    int depth;
    struct error *error;
};

static bool is_among(const char *words, struct span word)
{
    struct buf spaced = {0};
    buf_printf(&spaced, " %.*s ", SPAN_FORMAT(word));
    bool is_found = strcasestr(words, buf_text(&spaced));
    buf_free(&spaced);
    return is_found;
}

static bool is_next(const struct reading *reading, char c)
{
    struct span rest = span_trim(reading->rest);
    return rest.length && rest.data[0] == c;
}

static bool add_column(struct reading *reading, struct span name)
{
    if (is_next(reading, '('))
        return failure(reading->error, "the function %.*s cannot be used; there are:%.*s",
                       (int)MIN(name.length, 64), name.data, (int)sizeof functions - 2, functions);
    if (reading->rest.length && reading->rest.data[0] == '.')
        return failure(reading->error,
                       "\"%.*s.\" may be another table; name this table's columns alone",
                       SPAN_FORMAT(name));
    buf_printf(&reading->sql, "`%.*s`", SPAN_FORMAT(name));
    texts_add(&reading->where->columns, name);
    return true;
}

/* A string, or a name in backquotes. A doubled quote ends one string and starts the next. */
static bool read_quoted(struct reading *reading)
{
    struct span rest = reading->rest;
    char quote = rest.data[0];
    size_t end = 1;
    while (end < rest.length && rest.data[end] != quote)
        end += rest.data[end] == '\\' && quote != '`' ? 2 : 1;
    if (end >= rest.length)
        return failure(reading->error, "a %c has no closing one", quote);
    struct span token = span_take_front(&reading->rest, end + 1);
    if (quote == '`')
        return add_column(reading, (struct span){token.data + 1, token.length - 2});
    if (quote == '"')
        texts_add(&reading->where->strings, (struct span){token.data + 1, token.length - 2});
    buf_add(&reading->sql, token);
    return !reading->rest.length || reading->rest.data[0] != quote || read_quoted(reading);
}

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* Takes 12, 1.5, 0x1F, b'01' or x'1F'. */
static bool take_literal(struct reading *reading)
{
    static const char hex[] = "0123456789abcdefABCDEF";
    struct span rest = reading->rest;
    bool is_literal = false;
    if (rest.length > 1 && strchr("bBxX", rest.data[0]) && rest.data[1] == '\'') {
        span_take_front(&rest, 2);
        span_take_any(&rest, hex);
        is_literal = span_take(&rest, SPAN("'"));
    } else if (span_take(&rest, SPAN("0x"))) {
        is_literal = span_take_any(&rest, hex).length;
    } else {
        is_literal = span_take_digits(&rest).length;
        if (span_take(&rest, SPAN(".")))
            is_literal = span_take_digits(&rest).length;
    }
    if (!is_literal || (rest.length && is_word_byte(rest.data[0])))
        return false;
    buf_add(&reading->sql, span_take_front(&reading->rest, reading->rest.length - rest.length));
    return true;
}

static bool follows_equality(struct span sql)
{
    return span_take_end(&sql, SPAN("= ")) || span_take_end(&sql, SPAN("<> "));
}

static bool read_word(struct reading *reading)
{
    size_t length = 0;
    while (length < reading->rest.length && is_word_byte(reading->rest.data[length]))
        length++;
    struct span word = span_take_front(&reading->rest, length);
    const char *fault = is_among(clocks, word)    ? "reads the clock"
                        : is_among(queries, word) ? "would read another table"
                        : is_among(clauses, word) ? "is no part of a condition on a row"
                                                  : NULL;
    if (fault)
        return failure(reading->error, "%.*s %s; use only the row's own columns and constants",
                       SPAN_FORMAT(word), fault);
    bool is_keyword = is_among(keywords, word);
    if (is_among(unknown, word) || (!is_keyword && is_next(reading, '\'')))
        return failure(reading->error, "it cannot have %.*s there; compare with plain values",
                       SPAN_FORMAT(word));
    if (span_is_word(word, "NULL") && follows_equality(buf_span(&reading->sql)))
        return failure(reading->error,
                       "a comparison with NULL is never true; write IS NULL or IS NOT NULL");
    if (is_among(functions, word) && is_next(reading, '(')) {
        /* With a space before "(", MySQL would read some of these names as stored functions. */
        buf_printf(&reading->sql, "%.*s(", SPAN_FORMAT(word));
        span_cut(&reading->rest, '(');
        reading->depth++;
    } else if (is_keyword) {
        buf_add(&reading->sql, word);
    } else {
        return add_column(reading, word);
    }
    return true;
}

static bool read_operator(struct reading *reading)
{
    static const char *const operators[] = {"<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "&&",
                                            "||",  "->",  "=",  "<",  ">",  "!",  "+",  "-",  "*",
                                            "/",   "%",   "&",  "|",  "^",  "~",  ",",  "(",  ")"};
    struct span *rest = &reading->rest;
    char first = rest->data[0];
    if (first == '#' || span_take(rest, SPAN("--")) || span_take(rest, SPAN("/*")))
        return failure(reading->error, "it cannot have a comment");
    if (first == '@')
        return failure(reading->error, "@ reads a variable; use only the row's own columns");
    reading->depth += (first == '(') - (first == ')');
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (span_take(rest, span_of(operators[i]))) {
            buf_add(&reading->sql, span_of(operators[i]));
            return true;
        }
    }
    return failure(reading->error, "it cannot have \"%c\" outside a string", first);
}

static bool read_token(struct reading *reading)
{
    struct span rest = reading->rest;
    if (span_take(&rest, SPAN("\u2018")) || span_take(&rest, SPAN("\u201C")))
        return failure(reading->error, "it has a curly quote; use straight ones");
    if (rest.data[0] == '\'' || rest.data[0] == '"' || rest.data[0] == '`')
        return read_quoted(reading);
    return take_literal(reading) ||
           (is_word_byte(rest.data[0]) ? read_word : read_operator)(reading);
}

bool where_parse(struct where *where, struct span text, struct error *error)
{
    struct reading reading = {span_trim(text), .where = where, .error = error};
    if (!reading.rest.length)
        return true;
    bool valid = true;
    buf_add(&reading.sql, SPAN("("));
    while (valid && reading.rest.length && reading.depth >= 0 && reading.depth <= MAX_DEPTH) {
        valid = read_token(&reading);
        reading.rest = span_trim(reading.rest);
        buf_add(&reading.sql, reading.rest.length ? SPAN(" ") : SPAN(")"));
    }
    where->sql = buf_text(&reading.sql);
    if (valid && reading.depth > MAX_DEPTH)
        return failure(error, "its parentheses can be %d deep at most", MAX_DEPTH);
    return valid && (!reading.depth || failure(error, "its parentheses do not pair up"));
}

void where_free(struct where *where)
{
    free(where->sql);
    where->sql = NULL;
    texts_free(&where->columns);
    texts_free(&where->strings);
}
