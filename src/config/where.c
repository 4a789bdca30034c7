/*
 * The text is tokenized and written out again, so MySQL sees only tokens that this file knows. A
 * word that is not a keyword is put in backquotes, so MySQL can only read it as a column. For
 * example, "status=1 and stock>0" becomes "(`status` = 1 and `stock` > 0)". Checking the grammar is
 * left to MySQL.
 */
#include "config/where.h"

#include "config/token.h"

struct reading {
    struct span rest;
    struct token previous, token, next;
    struct buf sql;
    struct where *where;
    int depth;
    struct error *error;
};

static bool advance(struct reading *reading)
{
    reading->previous = reading->token;
    reading->token = reading->next;
    return token_take(&reading->rest, &reading->next, reading->error);
}

static void add_unquoted(struct texts *texts, struct token token)
{
    char *text = token_unquote(token);
    texts_add(texts, span_of(text));
    free(text);
}

static bool add_column(struct reading *reading)
{
    struct span name = reading->token.text;
    name.length = MIN(name.length, 64);
    if (token_is(reading->next, " ( "))
        return failure(reading->error, "the function %.*s cannot be used; there are:%.*s",
                       SPAN_FORMAT(name), (int)sizeof TOKEN_ROW_FUNCTIONS - 2, TOKEN_ROW_FUNCTIONS);
    if (token_is(reading->next, " . "))
        return failure(reading->error,
                       "\"%.*s.\" may be another table; name this table's columns alone",
                       SPAN_FORMAT(name));
    token_add_name(&reading->sql, reading->token);
    add_unquoted(&reading->where->columns, reading->token);
    return true;
}

static const char *find_fault(struct token word)
{
    if (token_is(word, TOKEN_CLOCKS "UNIX_TIMESTAMP "))
        return "reads the clock";
    if (token_is(word, " SELECT EXISTS UNION FROM TABLE VALUES WITH "))
        return "would read another table";
    return token_is(word, " WHERE ORDER GROUP HAVING LIMIT INTO FOR CURRENT_USER CURRENT_ROLE ")
               ? "is no part of a condition on a row"
               : NULL;
}

static bool read_word(struct reading *reading)
{
    struct token word = reading->token;
    if (find_fault(word))
        return failure(reading->error, "%.*s %s; use only the row's own columns and constants",
                       SPAN_FORMAT(word.text), find_fault(word));
    bool is_keyword = token_is(word, TOKEN_OPERATORS "ESCAPE END ");
    if (token_is(word, " COLLATE INTERVAL LEADING TRAILING BOTH ") ||
        (!is_keyword && reading->next.kind == TOKEN_STRING && *reading->next.text.data == '\''))
        return failure(reading->error, "it cannot have %.*s there; compare with plain values",
                       SPAN_FORMAT(word.text));
    if (token_is(word, TOKEN_ROW_FUNCTIONS) && token_is(reading->next, " ( ")) {
        /* With a space before "(", MySQL would read some of these names as stored functions. */
        buf_printf(&reading->sql, "%.*s(", SPAN_FORMAT(word.text));
        reading->depth++;
        return advance(reading);
    }
    if (!is_keyword)
        return add_column(reading);
    buf_add(&reading->sql, word.text);
    return token_check_null(reading->previous, word, reading->error);
}

static bool read_token(struct reading *reading)
{
    struct token token = reading->token;
    if (token.kind == TOKEN_WORD)
        return read_word(reading);
    if (token.kind == TOKEN_NAME)
        return add_column(reading);
    if (token.kind == TOKEN_COMMENT ||
        (token_is(token, " - ") && reading->next.text.data == token.text.data + 1 &&
         token_is(reading->next, " - ")))
        return failure(reading->error, "it cannot have a comment");
    if (token.kind == TOKEN_PARAMETER || token_is(token, " . ; "))
        return failure(reading->error, "it cannot have \"%c\" outside a string", *token.text.data);
    if (*token.text.data == '"')
        add_unquoted(&reading->where->strings, token);
    reading->depth += token_is(token, " ( ") - token_is(token, " ) ");
    buf_add(&reading->sql, token.text);
    return true;
}

bool where_parse(struct where *where, struct span text, struct error *error)
{
    struct reading reading = {text, .where = where, .error = error};
    bool valid = advance(&reading);
    if (!valid || !reading.next.kind)
        return valid;
    buf_add(&reading.sql, SPAN("("));
    while (valid && reading.next.kind && reading.depth >= 0 && reading.depth <= TOKEN_MAX_DEPTH) {
        valid = advance(&reading) && read_token(&reading);
        buf_add(&reading.sql, reading.next.kind ? SPAN(" ") : SPAN(")"));
    }
    where->sql = buf_text(&reading.sql);
    if (valid && reading.depth > TOKEN_MAX_DEPTH)
        return failure(error, "its parentheses can be %d deep at most", TOKEN_MAX_DEPTH);
    return valid && (!reading.depth || failure(error, "its parentheses do not pair up"));
}

void where_free(struct where *where)
{
    free(where->sql);
    where->sql = NULL;
    texts_free(&where->columns);
    texts_free(&where->strings);
}
