/* Splits SQL from the configuration file into tokens, for where.c and sql.c. */
#pragma once

#include "base/buf.h"

/* The functions that a `where` and a query share. Each word has a space on both sides. */
#define TOKEN_ROW_FUNCTIONS                                                                        \
    " ABS CHAR_LENGTH COALESCE CONCAT DATE FIND_IN_SET GREATEST IF IFNULL ISNULL JSON_CONTAINS "   \
    "JSON_EXTRACT JSON_LENGTH JSON_UNQUOTE JSON_VALUE LEAST LEFT LENGTH LOWER NULLIF RIGHT "       \
    "SUBSTRING TRIM UPPER YEAR "

#define TOKEN_CLOCKS                                                                               \
    " NOW CURDATE CURTIME SYSDATE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME "          \
    "LOCALTIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP "

#define TOKEN_OPERATORS                                                                            \
    " AND OR XOR NOT IS NULL TRUE FALSE IN BETWEEN LIKE REGEXP RLIKE DIV MOD BINARY CASE WHEN "    \
    "THEN ELSE "

/* The deepest that parentheses may nest. */
#define TOKEN_MAX_DEPTH 32

struct token {
    enum token_kind {
        TOKEN_END,
        TOKEN_WORD,
        TOKEN_NAME, /* in backquotes */
        TOKEN_STRING,
        TOKEN_NUMBER,    /* also 0x1F, x'1F' and b'01' */
        TOKEN_PARAMETER, /* :brand */
        TOKEN_SYMBOL,
        TOKEN_COMMENT,
    } kind;
    struct span text; /* as it was written */
};

/*
 * Removes white space and then one token from the front of `text`. Fails on anything that is no
 * token, such as a variable or a quote that is never closed. `token->text` then starts there.
 */
MUST_CHECK bool token_take(struct span *text, struct token *token, struct error *error);

/* Is the token a word or a symbol in `words`, which has a space on both sides of each? */
bool token_is(struct token token, const char *words);

/* Returns a word, or a name or a string without its quotes. The caller frees the result. */
char *token_unquote(struct token token);

/* Appends a word or a name in backquotes, so that MySQL can read it only as a name. */
void token_add_name(struct buf *sql, struct token token);

/* Fails if `token` is a NULL that `previous` compares with something. */
MUST_CHECK bool token_check_null(struct token previous, struct token token, struct error *error);
