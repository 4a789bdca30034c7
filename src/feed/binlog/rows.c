#include "feed/binlog/rows.h"

#include "feed/subject.h"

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

/* Takes the options of a partial JSON update: for each JSON column, whether it has a patch. */
static struct span take_patches(struct rows *rows)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->map->count; i++)
        count += rows->map->columns[i].type == CELL_JSON;
    return bytes_take(&rows->data, bytes_packed(&rows->data) & 1 ? howmany(count, 8) : 0);
}

static void read_image(struct rows *rows, size_t image)
{
    const struct map *map = rows->map;
    struct cell *cells = rows->images[image];
    struct span patches = image && rows->has_partial_json ? take_patches(rows) : SPAN("");
    size_t count = 0;
    for (size_t i = 0; i < map->count; i++)
        count += bytes_has_bit(rows->present[image], i);
    struct span nulls = bytes_take(&rows->data, howmany(count, 8));
    for (size_t i = 0, at = 0, json = 0; i < map->count; i++) {
        bool is_patch = map->columns[i].type == CELL_JSON && bytes_has_bit(patches, json++);
        if (!bytes_has_bit(rows->present[image], i))
            cells[i] = image ? rows->images[0][i] : (struct cell){0};
        else if (bytes_has_bit(nulls, at++))
            cells[i] = (struct cell){.is_present = true};
        else
            cells[i] = (struct cell){cell_take(&map->columns[i], &rows->data), true, is_patch};
    }
}

bool rows_next(struct rows *rows)
{
    size_t before = rows->data.rest.length;
    if (!before || rows->data.is_short)
        return false;
    read_image(rows, 0);
    if (rows->kind == ROWS_UPDATED)
        read_image(rows, 1);
    rows->data.is_short |= rows->data.rest.length == before;
    return !rows->data.is_short;
}

bool rows_keep(const struct rows *rows, size_t column)
{
    struct cell before = rows->images[0][column];
    struct cell after = rows->images[1][column];
    return before.value.data && after.value.data
               ? !after.is_patch && span_equals(before.value, after.value)
               : before.value.data == after.value.data && before.is_present == after.is_present;
}
