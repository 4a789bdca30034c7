/* The `where` setting: SQL that can depend on nothing but the row's own columns. */
#pragma once

#include "base/texts.h"

/* A zeroed struct means that there is no condition. */
struct where {
    char *sql;            /* in parentheses, with each column in backquotes */
    struct texts columns; /* the columns that the condition names; they may repeat */
    struct texts strings; /* the double-quoted strings, which other SQL dialects read as names */
};

/*
 * Rewrites `text` into a zeroed `where`. It fails on any function, operator or keyword that is not
 * known to be safe, so the result cannot read the clock, a variable or another table. It does not
 * check the grammar, or that the columns exist. Blank text leaves `sql` NULL. Call where_free even
 * after a failure.
 */
MUST_CHECK bool where_parse(struct where *where, struct span text, struct error *error);

/* Frees the contents, and leaves `where` zeroed. */
void where_free(struct where *where);
