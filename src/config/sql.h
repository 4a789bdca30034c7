/*
 * A query's SQL, written anew from known tokens so that it can read nothing but its inputs and its
 * parameters. Checking the grammar is left to MySQL.
 *
 * What a SELECT reads cannot be inferred without a full parser. So nothing is inferred: each place
 * where a table may stand must name an input, and becomes a marker. db/statement.c replaces the
 * marker by a derived table that has only the input's rows, and only the columns that the SQL
 * names. Any other word that is no known keyword or function is put in backquotes.
 */
#pragma once

#include "config/calls.h"
#include "config/params.h"

#define SQL_MAX_BYTES (16 << 10)
#define SQL_MAX_INPUTS 16

/* In the rewritten text, a marker is one of these bytes, and then SQL_FIRST_INDEX + an index. */
enum {
    SQL_INPUT = 1,
    SQL_PARAMETER,
    SQL_ROW_COUNT, /* a parameter in a LIMIT, where no cast may stand */
    SQL_NOW,
};
#define SQL_MARKERS "\1\2\3\4"
#define SQL_FIRST_INDEX 'a'

/* The SQL of one setting. */
struct sql_text {
    char *written; /* with a newline for each line of the file; NULL if the setting is absent */
    int line;
    char *rewritten;
};

/* One item of the first SELECT's list. */
struct sql_item {
    char *name;       /* of its column in the result; NULL for a star */
    char *expression; /* rewritten, without its alias. For a star, what stands before the `*`. */
    char *column;     /* the column's own name, if the item is no more than a column */
    uint32_t inputs;  /* of a column or a star: a bit for each input that it may come from */
    bool is_json;     /* it calls a function that returns JSON */
};

struct sql {
    struct sql_text text;
    /* It is a UNION, or is in parentheses, so that its order is by the result's names. */
    bool is_union;
    bool is_distinct;
    bool reads_clock;
    size_t list_end; /* where the first SELECT's list ends in the rewritten text */
    struct sql_item *items;
    size_t item_count;
    struct texts strings; /* the double-quoted strings, which other SQL dialects read as names */
    /* What the SQL and the orders use of each input. */
    struct sql_use {
        struct texts columns; /* not all of these need be columns of the input */
        bool has_star;
    } uses[SQL_MAX_INPUTS];
};

/*
 * Rewrites `sql->text` and each of the `orders` that is written, and fills in the rest of `sql`. On
 * failure, `error` names the token and what to write instead, and `*line` is the token's line.
 * Call sql_free even then.
 */
MUST_CHECK bool sql_rewrite(struct sql *sql, struct sql_text *const *orders, size_t order_count,
                            const struct calls *inputs, const struct params *params, int *line,
                            struct error *error);

/* Each frees the contents, and leaves the struct zeroed. */
void sql_free_text(struct sql_text *text);
void sql_free(struct sql *sql);
