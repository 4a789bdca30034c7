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
    struct field *fields; /* in the order given, the key among them */
    size_t count;
};

/* Checks that `text` is one JSON object, which needs no table. */
MUST_CHECK bool body_check_syntax(struct span text, struct error *error);

/*
 * Reads the fields of `text`, and skips generated ones. In the hm-dianping dialect, PUT and POST
 * also skip unknown fields and nulls. `error` names the field at fault. Call body_free whatever the
 * result.
 */
MUST_CHECK bool body_parse(struct body *body, const struct table *table, struct span text,
                           enum body_kind kind, struct error *error);

/* Marks the fields that `row`, from row_encode_as_stored, has already. An empty `row` is one that
 * is unknown.
 */
void body_compare(struct body *body, const struct table *table, struct span row);

/* Checks that each other field may be written, and would be stored as it is. */
MUST_CHECK bool body_check_changes(const struct body *body, struct error *error);

/* The field for a column, or NULL. */
const struct field *body_field(const struct body *body, const struct column *column);

void body_free(struct body *body);
