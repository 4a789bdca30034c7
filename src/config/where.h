/* The `where` setting: SQL that can depend on nothing but the row's own columns. */
#pragma once

#include "base/texts.h"

/* All zeros is no condition. */
struct where {
    char *sql;            /* in parentheses, with each column in backquotes */
    struct texts columns; /* that it names */
    struct texts strings; /* those in double quotes, which other dialects take for names */
};

/* Refuses any word or sign that it does not know to be safe. Call where_free whatever the result.
 */
MUST_CHECK bool where_parse(struct where *where, struct span text, struct error *error);
void where_free(struct where *where);
