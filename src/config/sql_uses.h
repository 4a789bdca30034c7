/* Works out which columns of each input a query's SQL uses, from the names that sql.c meets. */
#pragma once

#include "config/sql.h"
#include "config/token.h"

/* All zeros to begin with. The tokens point into the written SQL. */
struct sql_names {
    struct buf aliases; /* a struct sql_name for each table in a FROM that is an input */
    struct buf columns; /* and one for each name that may be a column, and for each star */
};

struct sql_name {
    struct token qualifier; /* the t of t.column, or TOKEN_END */
    struct token name;
    size_t select; /* the number of the SELECT that it is in */
    size_t input;  /* of an alias */
};

void sql_uses_note(struct buf *names, struct sql_name name);

/* Returns a bit for each input that a column or a star may come from. */
uint32_t sql_uses_resolve(const struct sql_names *names, const struct sql_name *column);

/*
 * Fills in `sql->uses`. Fails if a star would select all of a table that is no entity, and then
 * sets `*at` to that star.
 */
MUST_CHECK bool sql_uses_collect(const struct sql_names *names, const struct calls *inputs,
                                 struct sql *sql, struct token *at, struct error *error);
