#include "feed/binlog/lexer.h"

#include <ctype.h>
#include <strings.h>

#define SPACES " \t\r\n\f\v"

bool lexer_is_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* Two dashes start a comment only before a space or a control character: 1--1 is 2. */
static bool take_dashes(struct span *sql)
{
    return sql->length > 2 && (unsigned char)sql->data[2] <= ' ' && span_take(sql, SPAN("--"));
}

/*
 * A server blanks the "!" of a versioned comment that it has not executed, so one that still has it
 * counts as SQL. A blanked one may hold another comment, and then ends later than it seems to.
 */
static void skip_comments(struct lexer *lexer)
{
    struct span *sql = &lexer->rest;
    for (;;) {
        span_take_any(sql, SPACES);
        bool is_mariadbs = span_take(sql, SPAN("/*M!")); /* to MySQL, a plain comment */
        if (is_mariadbs || span_take(sql, SPAN("/*!"))) {
            size_t digits = span_take_digits(sql).length;
            bool is_spaced = span_take_any(sql, SPACES).length;
            lexer->is_doubtful |= is_mariadbs || lexer->is_in_version ||
                                  (digits && digits != 5 && !(digits == 6 && is_spaced));
            lexer->is_in_version = true;
        } else if (span_take(sql, SPAN("/*"))) {
            const char *end = memmem(sql->data, sql->length, "*/", 2);
            struct span text =
                span_take_front(sql, end ? (size_t)(end + 2 - sql->data) : sql->length);
            lexer->is_doubtful |= !end || lexer->is_in_version || span_has(text, SPAN("/*"));
        } else if (span_take(sql, SPAN("#")) || take_dashes(sql)) {
            span_cut(sql, '\n');
        } else if (lexer->is_in_version && span_take(sql, SPAN("*/"))) {
            lexer->is_in_version = false;
        } else {
            return;
        }
    }
}

static struct token take_quoted(struct lexer *lexer, char quote)
{
    struct span *sql = &lexer->rest;
    size_t length = 0;
    for (; length < sql->length && sql->data[length] != quote; length++) {
        char c = sql->data[length];
        lexer->is_doubtful |= c == '\\' || (unsigned char)c >= 0x80;
        length += c == '\\' && quote != '`' && length + 1 < sql->length;
    }
    struct token token = {quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED,
                          span_take_front(sql, length)};
    lexer->is_doubtful |= !span_take(sql, (struct span){&quote, 1});
    /* A doubled quote is part of the name. A string that has one may as well count as two. */
    lexer->is_doubtful |= token.kind == TOKEN_QUOTED && sql->length && *sql->data == quote;
    return token;
}

struct token lexer_next(struct lexer *lexer)
{
    struct span *sql = &lexer->rest;
    skip_comments(lexer);
    size_t length = 0;
    while (length < sql->length && lexer_is_letter(sql->data[length]))
        length++;
    if (length) {
        struct span word = span_take_front(sql, length);
        struct span rest = word;
        /* A number needs no space after it, as in 1e0FROM. A name may go on beyond ASCII. */
        lexer->is_doubtful |= (span_take_digits(&rest).length && rest.length) ||
                              (sql->length && (unsigned char)*sql->data >= 0x80);
        return (struct token){TOKEN_WORD, word};
    }
    if (!sql->length)
        return (struct token){TOKEN_END, *sql};
    struct span sign = span_take_front(sql, 1);
    char c = *sign.data;
    if (c == '\'' || c == '"' || c == '`')
        return take_quoted(lexer, c);
    /* With sql_mode = MSSQL, MariaDB takes [name] for a quoted name. */
    lexer->is_doubtful |= !ispunct((unsigned char)c) || c == '\\' || c == '[';
    return (struct token){TOKEN_SIGN, sign};
}

static bool is_same(struct token token, struct span word)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SIGN) &&
           token.text.length == word.length &&
           strncasecmp(token.text.data, word.data, word.length) == 0;
}

bool lexer_is_any(struct token token, const char *words)
{
    for (struct span rest = span_of(words); rest.length;)
        if (is_same(token, span_cut(&rest, ' ')))
            return true;
    return false;
}

bool lexer_take_any(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    if (!lexer_is_any(lexer_next(&ahead), words))
        return false;
    *lexer = ahead;
    return true;
}

bool lexer_take_all(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    for (struct span rest = span_of(words); rest.length;)
        if (!is_same(lexer_next(&ahead), span_cut(&rest, ' ')))
            return false;
    *lexer = ahead;
    return true;
}
