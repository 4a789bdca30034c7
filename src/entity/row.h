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
 * Appends the row as an object, without its NULLs. `cells` holds the text of each published
 * column in turn, with no data for NULL. After a failure, `out` ends in a part of the row.
 */
MUST_CHECK enum row_result row_encode(const struct table *table, const struct span *cells,
                                      struct buf *out);

/* The same with every number as a number, whatever the dialect. */
MUST_CHECK enum row_result row_encode_as_stored(const struct table *table, const struct span *cells,
                                                struct buf *out);

/* Finds the JSON value of each of these columns in a row. One that is absent is empty. */
void row_find_values(struct span row, const struct parts *parts, struct span *values);

/*
 * A list's value is an array of its rows, and then of a count: [{...},{...},2]. If rows follow
 * those that were asked for, the count is one too high. So it is read from its end, with no scan.
 */
struct rows {
    struct span text; /* the rows, with commas between them */
    size_t count;
    bool has_more;
};

/* Reads a list's value, which may be empty. `size` rows were asked for. */
struct rows row_read_list(struct span value, size_t size);

/* Removes the first row, and returns it. There has to be one. */
struct span row_take(struct rows *rows);

/* The hash of an answer's data, which its ETag shows. */
uint64_t row_hash(struct span data);
