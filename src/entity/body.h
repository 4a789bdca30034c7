/* The JSON body of a write, checked against a table's columns. */
#pragma once

#include "entity/field.h"
#include "entity/id.h"

#define BODY_MAX_BYTES (1 << 20)

struct body {
    enum body_kind {
        BODY_PUT,
        BODY_PATCH, /* RFC 7396 */
        BODY_POST
    } kind;
    struct field *fields; /* in the order given, including those of the key */
    size_t count;
};

/* Checks that `text` is exactly one JSON object. It needs no table. `error` locates the fault. */
MUST_CHECK bool body_check_syntax(struct span text, struct error *error);

/*
 * Parses `text` into `body`, and checks each value against its column's type. Fails on invalid
 * JSON, a bad value, or a field that is unknown, unpublished or repeated; `error` names the field.
 *
 * Generated columns outside the key are skipped, and so is a null key in a PUT or POST. In the
 * hm-dianping dialect, PUT and POST also skip unknown fields and all nulls.
 *
 * `body` copies the values, but points to the columns of `table`. Call body_free even after a
 * failure.
 */
MUST_CHECK bool body_parse(struct body *body, const struct table *table, struct span text,
                           enum body_kind kind, struct error *error);

/*
 * Sets `is_unchanged` on each field whose value the stored row already has (see field_compare).
 * `row` comes from row_encode_as_stored. If `row` is empty, the stored row is unknown, and every
 * field counts as changed. `table` must be the one that body_parse was given.
 */
void body_compare(struct body *body, const struct table *table, struct span row);

/*
 * Checks every field that is not `is_unchanged`. Fails, naming the field, if a PUT would set it to
 * NULL, or if MySQL would silently store a different value (see field_check_fit).
 */
MUST_CHECK bool body_check_changes(const struct body *body, struct error *error);

/* The field for a column, or NULL. */
const struct field *body_field(const struct body *body, const struct column *column);

/* Frees the fields. It does not zero `body`, so call it only once. */
void body_free(struct body *body);
