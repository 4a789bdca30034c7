/*
 * Splits SQL into tokens, without knowing the session that wrote it. Some bytes mean different
 * things in different sessions: in 'a\' the backslash may or may not escape the quote, by sql_mode,
 * and in GBK a backquote may be half of a character. At the first such byte the lexer sets
 * `is_doubtful`, and from there on its tokens prove nothing.
 */
#pragma once

#include "base/span.h"

struct token {
    enum {
        TOKEN_END,
        TOKEN_WORD,   /* a keyword, a bare name or a number */
        TOKEN_QUOTED, /* in backquotes, or in double quotes, which ANSI_QUOTES makes a name */
        TOKEN_STRING,
        TOKEN_SIGN, /* any other single byte */
    } kind;
    struct span text; /* without its quotes */
};

/* Set `rest`, and leave the other fields zero. Copy the struct to look ahead. */
struct lexer {
    struct span rest;
    bool is_doubtful;
    bool is_in_version; /* inside a versioned comment, whose text the server executes */
};

/* Takes the next token, skipping white space and comments. */
struct token lexer_next(struct lexer *lexer);

/* Is the token one of these bare words or signs, in any letter case? Spaces separate them. */
bool lexer_is_any(struct token token, const char *words);

/* Takes the next token if it is one of `words`. */
bool lexer_take_any(struct lexer *lexer, const char *words);

/* Takes the next tokens if they are all of `words`, in that order. */
bool lexer_take_all(struct lexer *lexer, const char *words);

/* Can this ASCII byte be part of a bare word? */
bool lexer_is_letter(char c);
