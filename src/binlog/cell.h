/* One value in a row image: how far it reaches, and how MySQL would print it. */
#pragma once

#include "binlog/bytes.h"
#include "entity/column.h"

#define CELL_JSON 245

/* How a table map says that a column is stored. */
struct storage {
    uint8_t type;
    uint8_t prefix; /* the bytes that give each value's length, or 0 if all have `size` */
    uint8_t precision;
    uint8_t scale;
    uint16_t size; /* with a prefix, the length to which a BINARY is padded */
};

/* Reads a column's part of a table map's metadata. False if the type's size is not known. */
MUST_CHECK bool cell_read_storage(struct storage *storage, uint8_t type, struct bytes *metadata);

static inline struct span cell_take(const struct storage *storage, struct bytes *row)
{
    return bytes_take(row, storage->prefix ? bytes_little(row, storage->prefix) : storage->size);
}

/* Appends the value as id_from_values takes it. False unless that spelling is certain. */
MUST_CHECK bool cell_encode(struct buf *out, const struct storage *storage,
                            const struct column *column, struct span value);
