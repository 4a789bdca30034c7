#include "config/token.h"

#include <ctype.h>
#include <strings.h>

#define HEX "0123456789abcdefABCDEF"

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static bool starts_word(struct span text)
{
    return text.length && is_word_byte(text.data[0]);
}

static bool take_word(struct span *text)
{
    bool is_word = starts_word(*text);
    while (starts_word(*text))
        span_take_front(text, 1);
    return is_word;
}

/* A doubled quote stands for one. In a string, a backslash also escapes the next byte. */
static bool take_quoted(struct span *text, struct error *error)
{
    char quote = text->data[0];
    do {
        size_t end = 1;
        while (end < text->length && text->data[end] != quote)
            end += text->data[end] == '\\' && quote != '`' ? 2 : 1;
        if (end >= text->length)
            return failure(error, "a %c has no closing one", quote);
        span_take_front(text, end + 1);
    } while (text->length && text->data[0] == quote);
    return true;
}

static void take_exponent(struct span *text)
{
    struct span rest = *text;
    if (!span_take(&rest, SPAN("e")) && !span_take(&rest, SPAN("E")))
        return;
    if (!span_take(&rest, SPAN("-")))
        span_take(&rest, SPAN("+"));
    if (span_take_digits(&rest).length)
        *text = rest;
}

/* Takes 12, 1.5, .5, 1e3, 0x1F, b'01' or x'1F'. */
static bool take_number(struct span *text)
{
    struct span rest = *text;
    bool is_number = false;
    if (rest.length > 1 && strchr("bBxX", rest.data[0]) && rest.data[1] == '\'') {
        span_take_front(&rest, 2);
        span_take_any(&rest, HEX);
        is_number = span_take(&rest, SPAN("'"));
    } else if (span_take(&rest, SPAN("0x"))) {
        is_number = span_take_any(&rest, HEX).length;
    } else {
        is_number = span_take_digits(&rest).length;
        if (span_take(&rest, SPAN(".")))
            is_number = span_take_digits(&rest).length;
        take_exponent(&rest);
    }
    if (!is_number || starts_word(rest))
        return false;
    *text = rest;
    return true;
}

/* As in MySQL, the two dashes of 5--3 start no comment. */
static bool starts_line_comment(struct span text)
{
    return text.data[0] == '#' ||
           (span_take(&text, SPAN("--")) && (!text.length || isspace((unsigned char)*text.data)));
}

static bool take_block_comment(struct span *text, struct error *error)
{
    const char *end = memmem(text->data, text->length, "*/", 2);
    if (!end)
        return failure(error, "a comment has no end");
    if (span_take(text, SPAN("!")) || span_take(text, SPAN("M!")))
        return failure(error, "MySQL would run this comment; write its text without /*! */");
    span_take_front(text, (size_t)(end - text->data) + strlen("*/"));
    return true;
}

static bool take_symbol(struct span *text, struct error *error)
{
    static const char *const symbols[] = {
        "<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "&&", "||", "->", "=", "<", ">", "!",
        "+",   "-",   "*",  "/",  "%",  "&",  "|",  "^",  "~",  ",",  "(",  ")", ".", ";"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (span_take(text, span_of(symbols[i])))
            return true;
    char first = text->data[0];
    return first == '@' ? failure(error, "@ reads a variable; use columns and constants")
           : isgraph((unsigned char)first)
               ? failure(error, "it cannot have \"%c\" outside a string", first)
               : failure(error, "it cannot have a control character");
}

static bool take_token(struct span *text, enum token_kind *kind, struct error *error)
{
    char first = text->data[0];
    struct span rest = *text;
    if (span_take(&rest, SPAN("\u2018")) || span_take(&rest, SPAN("\u201C")))
        return failure(error, "it has a curly quote; use straight ones");
    *kind = first == '`' ? TOKEN_NAME : TOKEN_STRING;
    if (first == '`' || first == '\'' || first == '"')
        return take_quoted(text, error);
    *kind = TOKEN_COMMENT;
    if (span_take(text, SPAN("/*")))
        return take_block_comment(text, error);
    if (starts_line_comment(*text)) {
        span_cut(text, '\n');
    } else if (take_number(text)) {
        *kind = TOKEN_NUMBER;
    } else if (take_word(text)) {
        *kind = TOKEN_WORD;
    } else if (span_take(&rest, SPAN(":")) && take_word(&rest)) {
        *kind = TOKEN_PARAMETER;
        *text = rest;
    } else {
        *kind = TOKEN_SYMBOL;
        return take_symbol(text, error);
    }
    return true;
}

bool token_take(struct span *text, struct token *token, struct error *error)
{
    span_take_any(text, " \t\n\r\f\v");
    *token = (struct token){TOKEN_END, *text};
    bool valid = !text->length || take_token(text, &token->kind, error);
    token->text.length -= text->length;
    return valid;
}

bool token_is(struct token token, const char *words)
{
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL)
        return false;
    for (const char *space = words; (space = strchr(space, ' ')); space++)
        if (!strncasecmp(space + 1, token.text.data, token.text.length) &&
            space[1 + token.text.length] == ' ')
            return true;
    return false;
}

char *token_unquote(struct token token)
{
    struct buf text = {0};
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_STRING)
        return span_copy(token.text);
    buf_take_quoted(&text, &token.text, token.text.data[0]);
    return buf_text(&text);
}

void token_add_name(struct buf *sql, struct token token)
{
    buf_printf(sql, token.kind == TOKEN_NAME ? "%.*s" : "`%.*s`", SPAN_FORMAT(token.text));
}

bool token_check_null(struct token previous, struct token token, struct error *error)
{
    return !token_is(token, " NULL ") || !token_is(previous, " = != <> ") ||
           failure(error, "a comparison with NULL is never true; write IS NULL or IS NOT NULL");
}
