/* One value of a write: from JSON to what MySQL is sent, with nothing lost on the way. */
#pragma once

#include "entity/column.h"

struct field {
    const struct column *column;
    struct buf value; /* as MySQL reads it: text, or the bytes of a binary column */
    bool is_null;
    bool is_merged;    /* an object, which patches what its JSON column holds */
    bool is_instant;   /* a TIMESTAMP with an offset, which is `micros` after the epoch */
    bool is_unchanged; /* the row has this value already */
    int64_t micros;
};

/*
 * Sets the value of a field that has its column from `json`, which is not null. It takes "1" for 1.
 * Each `error` of this file is to follow the field's name.
 */
MUST_CHECK bool field_read(struct field *field, bool is_key, struct span json, struct error *error);

/*
 * Sets `is_unchanged` by `stored`, the column's JSON from row_encode_as_stored. So a client
 * that writes back what it has read changes nothing, even where JSON has lost a detail.
 */
void field_compare(struct field *field, struct span stored, bool is_standard);

/*
 * Refuses a value that MySQL would store as another one without an error, even in strict mode: an
 * ENUM takes "3" for its third label, a YEAR takes 24 for 2024, and a FLOAT rounds.
 */
MUST_CHECK bool field_check_fit(const struct field *field, struct error *error);
