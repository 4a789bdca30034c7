/* Walks through the rows of a Write, Update or Delete event. */
#pragma once

#include "binlog/cell.h"
#include "entity/table.h"

/* A table as its Table_map event has it. The event names no column. */
struct map {
    uint64_t id;
    uint64_t hash;           /* from subject_hash */
    bool is_watched;         /* the rest is left zero otherwise */
    struct storage *columns; /* NULL if one has an unknown type. The map's owner frees it. */
    size_t count;
};

/* Reads the part of a Table_map event that follows the names. */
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
        struct span value; /* no data for NULL */
        bool is_present;
    } * images[2]; /* the caller's, with room for the map's columns. An update has both. */
};

/*
 * Fills the images with the next row. The second takes what it lacks from the first. False at the
 * end, and then `data.is_short` says whether the rows made no sense.
 */
MUST_CHECK bool rows_next(struct rows *rows);

/* May this update have changed a column of the bitmap? */
bool rows_differ(const struct rows *rows, struct span columns);

/* Do the two images of an update have the same id? */
bool rows_keep_id(const struct rows *rows, const struct table *table);

/*
 * Replaces `id` with that of an image, or with nothing if its values make none, as a NULL does.
 * False if the image does not tell. `scratch` is the caller's, to be used again.
 */
MUST_CHECK bool rows_find_id(const struct rows *rows, size_t image, const struct table *table,
                             struct buf *id, struct buf *scratch);
