/* A row from MySQL as JSON, and a list of such rows. */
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
 * Appends the row as a JSON object, and omits its NULLs. `cells` holds the text of each published
 * column in the table's order; a span with no data is NULL. In the standard dialect, an integer, a
 * DECIMAL or a number in a JSON column becomes a string if JavaScript would alter its value. As in
 * base/json.h, a comma comes first if `out` already ends in a value. After a failure, `out` ends in
 * an incomplete row.
 */
MUST_CHECK enum row_result row_encode(const struct table *table, const struct span *cells,
                                      struct buf *out);

/* Like row_encode, but never turns a number into a string, in either dialect. */
MUST_CHECK enum row_result row_encode_as_stored(const struct table *table, const struct span *cells,
                                                struct buf *out);

/*
 * Sets values[i] to the JSON value of parts->columns[i] in `row`, or to an empty span if the row
 * lacks that field. The spans point into `row`. A column may be NULL.
 */
void row_find_values(struct span row, const struct parts *parts, struct span *values);

/*
 * The value of a list, a lookup or a query is a JSON array of its rows, followed by their count,
 * whether more follow, and the total: [{...},{...},[2,1,57]]. Since those come last, they can be
 * read without scanning the rows. The value of one that gives one row is empty if there is none.
 */
struct rows {
    struct span text; /* the rows, with commas between them */
    size_t count;
    bool has_more;
    size_t total; /* 0 unless the section has `total` */
};

/* Ends a value whose array is open, and has `rows.count` rows. `rows.text` is not used. */
void row_close_list(struct buf *value, struct rows rows);

/* The value is not validated, and the result points into it. */
struct rows row_read_list(struct span value);

/* Removes the first row from `rows`, and returns it. `rows->count` must not be 0. */
struct span row_take(struct rows *rows);

/* The hash of a response's data, from which its ETag is made. */
uint64_t row_hash(struct span data);
