/* Walks through the rows of a Write, Update or Delete event. */
#pragma once

#include "feed/binlog/cell.h"

/* A table as its Table_map event describes it: column types, but no column names. */
struct map {
    uint64_t id;
    uint64_t hash;   /* from subject_hash */
    bool is_watched; /* some subject includes the table; if not, the next two fields are zero */
    struct storage *columns; /* NULL if one has an unknown type. The map's owner frees it. */
    size_t count;
};

/*
 * Fills `map->columns` and `map->count` from the part of a Table_map event that follows the names.
 * Leaves both untouched if the event is malformed or a column's type is unknown.
 */
void rows_read_map(struct map *map, struct bytes event);

struct rows {
    const struct map *map;
    enum rows_kind {
        ROWS_INSERTED,
        ROWS_UPDATED,
        ROWS_DELETED
    } kind;
    bool has_partial_json;
    struct span present[2]; /* bitmaps of the columns in a row's first image, and in its second */
    struct bytes data;
    struct cell {
        struct span value; /* `data` is NULL for SQL's NULL */
        bool is_present;
        bool is_patch; /* the value is a partial update of a JSON document */
    } * images[2];     /* the caller's arrays of map->count cells; only an update uses both */
};

/*
 * Fills the images with the next row; the cells point into `data`. For an update, image 0 is the
 * row before and image 1 the row after, and a column that image 1 omits is copied from image 0.
 * Returns false when no row is left, or when the rows are malformed, which sets `data.is_short`.
 */
MUST_CHECK bool rows_next(struct rows *rows);

/* Is it certain that the current update leaves the bytes of this column as they are? */
bool rows_keep(const struct rows *rows, size_t column);
