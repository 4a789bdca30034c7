/*
 * The settings that are lists of calls: `relations`, and a query's `from`. A call is a name with
 * terms in brackets, and perhaps a label before it:
 *
 *   parent: category(parent_id)
 *   goods(brand = :brand, size = 4)
 *   r: review(product_id = :product, state = 'shown')
 */
#pragma once

#include "base/texts.h"

struct term {
    char *name; /* what stands before "=", or NULL */
    enum term_kind {
        TERM_COLUMN,
        TERM_NUMBER,
        TERM_STRING,
        TERM_PARAMETER
    } kind;
    char *text; /* without quotes or a colon */
    /* The next two are set when the file's sections are linked. */
    size_t parameter; /* of TERM_PARAMETER: its index among the calling query's parameters */
    size_t place;     /* in a relation: the index of the target's parameter, or of its key's part */
};

struct call {
    char *label;   /* a relation's field, or the name by which the SQL reads an input */
    char *name;    /* of a section, in lower case; or of a table */
    bool is_table; /* the name was in backquotes */
    bool is_flat;  /* the call had ... before it */
    struct term *terms;
    size_t term_count;

    /* The rest is set when the file's sections are linked. */
    size_t target; /* the index of `name` in config.entities */
    /* The page that a relation asks for. Those three terms are then no longer in `terms`. */
    size_t sort, current, size;
};

struct calls {
    struct call *items;
    size_t count;
};

/*
 * These parse a setting into zeroed `calls`. They fail on bad syntax, and on a label that is too
 * long or is used twice. They do not check that the names exist. Call calls_free even after a
 * failure.
 */
MUST_CHECK bool calls_parse_relations(struct calls *calls, struct span text, struct error *error);
MUST_CHECK bool calls_parse_inputs(struct calls *calls, struct span text, struct error *error);

/* Removes a term from the call, and frees it. */
void calls_remove_term(struct call *call, size_t index);

/* Hashes what the calls say, starting from `seed`. */
uint64_t calls_hash(const struct calls *calls, uint64_t seed);

/* Frees the contents, and leaves `calls` zeroed. */
void calls_free(struct calls *calls);

/*
 * Removes a value from the front of `text`, up to a comma or a closing bracket, and fills in the
 * `kind` and `text` of `term`. TRUE and FALSE become 1 and 0. Returns false if there is no value.
 */
MUST_CHECK bool calls_take_value(struct term *term, struct span *text);
