/* The JSON body of a write, checked against a table's columns. */
#pragma once

#include "entity/table.h"

#define BODY_MAX_BYTES (1 << 20)

struct field {
    const struct column *column;
    struct buf value; /* as MySQL reads it: text, or the bytes of a binary column */
};

struct body {
    struct field *fields; /* in the order given, the key among them */
    size_t count;
    bool has_id;
    int64_t id;
};

/* Checks that `text` is one JSON object, which needs no table. */
MUST_CHECK bool body_check_syntax(struct span text, struct error *error);

/* Finds the id that `text` names, and checks nothing else. */
MUST_CHECK bool body_find_id(const struct table *table, struct span text, int64_t *id);

/*
 * Reads the fields of `text`. It skips null, unknown and generated ones, and takes "1" for 1.
 * `error` names the field at fault. Call body_free whatever the result.
 */
MUST_CHECK bool body_parse(struct body *body, const struct table *table, struct span text,
                           struct error *error);
void body_free(struct body *body);
