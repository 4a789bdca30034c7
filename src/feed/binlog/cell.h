/* One column's value in a row image: how many bytes it takes, and how MySQL would print it. */
#pragma once

#include "feed/binlog/bytes.h"
#include "query/change.h"

#define CELL_JSON 245

/* How a column is stored, according to a Table_map event. */
struct storage {
    uint8_t type;
    uint8_t prefix; /* bytes in each value's length prefix; 0 if every value has `size` bytes */
    uint8_t precision;
    uint8_t scale;
    uint16_t size; /* with a prefix, the length to which a BINARY is padded */
};

/*
 * Consumes one column's part of a Table_map event's metadata, and fills `storage`. Returns false if
 * the size of the type's values is not known; no row of that table can then be read.
 */
MUST_CHECK bool cell_read_storage(struct storage *storage, uint8_t type, struct bytes *metadata);

/* Consumes one value from `row`. The result points into the row; a short row sets `is_short`. */
static inline struct span cell_take(const struct storage *storage, struct bytes *row)
{
    return bytes_take(row, storage->prefix ? bytes_little(row, storage->prefix) : storage->size);
}

/* Could this be how `column` is stored? If not, the table is no longer as described. */
bool cell_fits(const struct storage *storage, const struct column *column);

/*
 * Appends `value` as the text that id_from_values expects. `storage` has to fit `column`. Text in
 * another character set than UTF-8 is appended as it is, and gives VALUE_RAW. VALUE_UNKNOWN means
 * that the text is not certain to be right; `out` may then hold a partial value.
 */
enum value cell_encode(struct buf *out, const struct storage *storage, const struct column *column,
                       struct span value);
