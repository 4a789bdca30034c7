/* The JSON body of a write, checked against a table's columns. */
#pragma once

#include "entity/id.h"

#define BODY_MAX_BYTES (1 << 20)

struct field {
    const struct column *column;
    struct buf value; /* as MySQL reads it: text, or the bytes of a binary column */
    bool is_null;
    bool is_merged; /* an object, which patches what its JSON column holds */
};

struct body {
    struct field *fields; /* in the order given, the key among them */
    size_t count;
};

/* Checks that `text` is one JSON object, which needs no table. */
MUST_CHECK bool body_check_syntax(struct span text, struct error *error);

/*
 * Reads the fields of `text`. It skips generated ones, and takes "1" for 1. A patch (RFC 7396) sets
 * NULL for a null and refuses an unknown field; any other body skips both. `error` names the field
 * at fault. Call body_free whatever the result.
 */
MUST_CHECK bool body_parse(struct body *body, const struct table *table, struct span text,
                           bool is_patch, struct error *error);

/* The field for a column, or NULL. */
const struct field *body_field(const struct body *body, const struct column *column);

void body_free(struct body *body);
