/* One value of a write: from JSON to what MySQL is sent, with nothing lost on the way. */
#pragma once

#include "entity/column.h"

struct field {
    const struct column *column;
    struct buf value; /* as MySQL reads it: text, or the bytes of a binary column */
    bool is_null;
    bool is_merged;    /* a PATCH's object, to be merged into the JSON column's value */
    bool is_instant;   /* a TIMESTAMP with an offset, which is `micros` after the epoch */
    bool is_unchanged; /* the row has this value already */
    int64_t micros;
};

/*
 * Converts `json`, which must not be null, into the field's value. `field->column` has to be set. A
 * number may be sent as a string, such as "1". True and false are accepted for a BIT(1), and for a
 * TINYINT unless `is_key`. Fails if the value has the wrong type, range or length. The caller frees
 * `field->value`, even after a failure. `json` must be valid JSON, and `field->value` must start
 * empty.
 *
 * Each `error` from this file is worded to follow the field's name: "must be a string".
 */
MUST_CHECK bool field_read(struct field *field, bool is_key, struct span json, struct error *error);

/*
 * Sets `is_unchanged` if the field's value equals `stored`, the column's JSON from
 * row_encode_as_stored. A client that writes back what it has read therefore changes nothing, even
 * where JSON has lost a detail. For a JSON column, it also replaces the field's value with the
 * result of document_reconcile. The field must not be null, and `stored` must not be empty.
 * `is_standard` is config_is_standard of the entity.
 */
void field_compare(struct field *field, struct span stored, bool is_standard);

/*
 * Fails if MySQL would silently store a different value, even in strict mode. For example, an ENUM
 * reads "3" as its third label, a YEAR reads 24 as 2024, and a FLOAT rounds.
 */
MUST_CHECK bool field_check_fit(const struct field *field, struct error *error);
