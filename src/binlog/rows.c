#include "binlog/rows.h"

#include "binlog/subject.h"
#include "entity/id.h"

void rows_read_map(struct map *map, struct bytes event)
{
    struct span types = bytes_take(&event, bytes_packed(&event));
    struct bytes metadata = {bytes_take(&event, bytes_packed(&event)), false};
    if (event.is_short || types.length > SUBJECT_MAX_COLUMNS)
        return;
    struct storage *columns = NEW(struct storage, types.length);
    bool is_known = true;
    for (size_t i = 0; is_known && i < types.length; i++)
        is_known = cell_read_storage(&columns[i], (uint8_t)types.data[i], &metadata);
    if (is_known && !metadata.is_short && !metadata.rest.length) {
        map->columns = columns;
        map->count = types.length;
    } else {
        free(columns);
    }
}

/*
 * Skips the options of a partial JSON update: a bit for each JSON column, which says whether the
 * value is a patch. The bits are not needed, since a patch has a length prefix like any value.
 */
static void skip_json_options(struct rows *rows)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->map->count; i++)
        count += rows->map->columns[i].type == CELL_JSON;
    if (bytes_packed(&rows->data) & 1)
        bytes_take(&rows->data, howmany(count, 8));
}

static void read_image(struct rows *rows, size_t image)
{
    const struct map *map = rows->map;
    struct cell *cells = rows->images[image];
    size_t count = 0;
    for (size_t i = 0; i < map->count; i++)
        count += bytes_has_bit(rows->present[image], i);
    struct span nulls = bytes_take(&rows->data, howmany(count, 8));
    for (size_t i = 0, at = 0; i < map->count; i++) {
        if (!bytes_has_bit(rows->present[image], i))
            cells[i] = image ? rows->images[0][i] : (struct cell){0};
        else if (bytes_has_bit(nulls, at++))
            cells[i] = (struct cell){.is_present = true};
        else
            cells[i] = (struct cell){cell_take(&map->columns[i], &rows->data), true};
    }
}

bool rows_next(struct rows *rows)
{
    size_t before = rows->data.rest.length;
    if (!before)
        return false;
    read_image(rows, 0);
    if (rows->has_partial_json)
        skip_json_options(rows);
    if (rows->kind == ROWS_UPDATED)
        read_image(rows, 1);
    rows->data.is_short |= rows->data.rest.length == before;
    return !rows->data.is_short;
}

static bool is_same(const struct rows *rows, size_t column)
{
    struct cell before = rows->images[0][column];
    struct cell after = rows->images[1][column];
    return before.value.data && after.value.data
               ? span_equals(before.value, after.value)
               : before.value.data == after.value.data && before.is_present == after.is_present;
}

bool rows_differ(const struct rows *rows, struct span columns)
{
    for (size_t i = 0; i < rows->map->count; i++)
        if (bytes_has_bit(columns, i) && !is_same(rows, i))
            return true;
    return false;
}

bool rows_keep_id(const struct rows *rows, const struct table *table)
{
    for (size_t i = 0; i < table->id.count; i++)
        if (!is_same(rows, (size_t)(table->id.columns[i] - table->columns)))
            return false;
    return true;
}

/* The map may have more columns than the description: MariaDB puts hidden ones at the end. */
bool rows_find_id(const struct rows *rows, size_t image, const struct table *table, struct buf *id,
                  struct buf *scratch)
{
    struct span values[COLUMNS_MAX_PARTS];
    bool has_none = false;
    if (rows->map->count < table->column_count)
        return false;
    buf_clear(scratch);
    buf_clear(id);
    for (size_t i = 0; i < table->id.count; i++) {
        size_t at = (size_t)(table->id.columns[i] - table->columns);
        struct cell cell = rows->images[image][at];
        size_t start = scratch->length;
        if (!cell.is_present)
            return false;
        has_none |= !cell.value.data || cell.value.length > 4 * ID_MAX_BYTES;
        if (!has_none &&
            !cell_encode(scratch, &rows->map->columns[at], &table->columns[at], cell.value))
            return false;
        values[i].length = scratch->length - start;
    }
    struct span rest = buf_span(scratch);
    struct error error;
    for (size_t i = 0; i < table->id.count; i++)
        values[i] = span_take_front(&rest, values[i].length);
    if (has_none || id_from_values(id, table, values, &error) != ID_MADE)
        buf_clear(id);
    return true;
}
