/* A row from MySQL as JSON. */
#pragma once

#include "entity/table.h"

#define ROW_MAX_BYTES (4 << 20)
#define ROW_MAX_DEPTH 128

enum row_result {
    ROW_ENCODED,
    ROW_TOO_LARGE,
    ROW_MISDESCRIBED, /* a value is not of its column's type: the table has been altered */
};

/*
 * Appends the row as an object, without its NULLs. `cells` holds the text of each published
 * column in turn, with no data for NULL. After a failure, `out` ends in a part of the row.
 */
MUST_CHECK enum row_result row_encode(const struct table *table, const struct span *cells,
                                      struct buf *out);

/* Do two rows say the same? Another program may spell 120.0 as 120, or escape more than we do. */
bool row_equals(struct span a, struct span b);
