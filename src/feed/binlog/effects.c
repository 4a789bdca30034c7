#include "feed/binlog/effects.h"

#include "entity/id.h"

#define LONGEST_VALUE (4 * (size_t)ID_MAX_BYTES)

struct row_change {
    struct change change;
    const struct rows *rows;
    const struct watched *table; /* the table that the rows are of */
    enum rule rule;              /* of a cascade */
};

static const struct row_change *row_of(const struct change *change)
{
    return CONTAINER_OF(change, const struct row_change, change);
}

/*
 * A map has no column names, so its columns are found by their places. Those mean nothing after an
 * ALTER that was not logged. Hidden columns come last, and move no other.
 */
static bool has_columns(const struct map *map, const struct watched *table, size_t count)
{
    return map->count == count || (map->count > count && table->may_hide_columns);
}

static enum value read_cell(const struct rows *rows, enum side side, size_t place,
                            const struct column *column, struct buf *out)
{
    struct cell cell = rows->images[side == SIDE_AFTER && rows->kind == ROWS_UPDATED][place];
    if (!cell.is_present || !cell_fits(&rows->map->columns[place], column))
        return VALUE_UNKNOWN;
    /* A value that is too long for an id is in no entry, like NULL, but text may equal a short one.
     */
    if (!cell.value.data || (cell.value.length > LONGEST_VALUE && !column_is_collated(column)))
        return VALUE_NULL;
    cell.value.length = MIN(cell.value.length, LONGEST_VALUE);
    return cell_encode(out, &rows->map->columns[place], column, cell.value);
}

static enum value read_own(const struct change *change, enum side side, const struct table *table,
                           const struct column *column, struct buf *out)
{
    const struct row_change *row = row_of(change);
    return has_columns(row->rows->map, row->table, table->column_count)
               ? read_cell(row->rows, side, (size_t)(column - table->columns), column, out)
               : VALUE_UNKNOWN;
}

/*
 * A column that the image after the update omits was not assigned. A generated one may have changed
 * all the same, since a replica computes it for itself.
 */
static bool keeps_watched(const struct change *change, const struct table *table)
{
    const struct row_change *row = row_of(change);
    const struct rows *rows = row->rows;
    if (row->table->is_versioned || !has_columns(rows->map, row->table, table->column_count))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!cell_fits(&rows->map->columns[i], column) ||
            (column->is_watched && (!rows_keep(rows, i) ||
                                    (column->is_generated && !bytes_has_bit(rows->present[1], i)))))
            return false;
    }
    return true;
}

void effects_of_rows(struct rows rows, const struct watched *own, const struct entity *source,
                     struct invalidations *out)
{
    struct row_change row = {{{rows.kind != ROWS_INSERTED, rows.kind != ROWS_DELETED},
                              CAUSE_ROW,
                              read_own,
                              keeps_watched},
                             &rows,
                             .table = own};
    while (rows_next(&rows))
        change_invalidate(&row.change, source, out);
    if (rows.data.is_short)
        change_flush(source, CAUSE_ROW, out);
}

/* No server that omits a cascade's rows carries out SET DEFAULT, so RULE_SET means NULL. */
static enum value read_linked(const struct change *change, enum side side,
                              UNUSED const struct table *table, const struct column *column,
                              struct buf *out)
{
    const struct row_change *row = row_of(change);
    const struct link_to_child *link = &row->table->link;
    size_t place = texts_place(&link->child_columns, column->name);
    if (!place)
        return VALUE_UNKNOWN;
    return side == SIDE_AFTER && row->rule == RULE_SET
               ? VALUE_NULL
               : read_cell(row->rows, side, link->parent_places[place - 1], column, out);
}

static void cascade(const struct rows *rows, const struct watched *parent, bool is_deletion,
                    const struct entity *source, struct invalidations *out)
{
    enum rule rule = is_deletion ? parent->link.on_delete : parent->link.on_update;
    bool deletes = is_deletion && rule == RULE_CASCADE;
    struct row_change row = {
        {{true, !deletes}, CAUSE_CASCADE, .read = read_linked}, rows, parent, rule};
    change_invalidate(&row.change, source, out);
}

static bool changes_referenced(const struct rows *rows, const struct watched *parent)
{
    for (size_t i = 0; i < rows->map->count; i++)
        if (isset(parent->columns, i) && !rows_keep(rows, i))
            return true;
    return false;
}

void effects_of_cascades(struct rows rows, const struct watched *parent,
                         const struct entity *source, struct invalidations *out)
{
    bool is_update = rows.kind == ROWS_UPDATED;
    bool may_delete =
        parent->has_deletes && (rows.kind == ROWS_DELETED || (is_update && parent->is_versioned));
    bool may_update = parent->has_updates && is_update;
    if (!may_delete && !may_update)
        return;
    bool fits = has_columns(rows.map, parent, parent->column_count);
    while (fits && rows_next(&rows)) {
        if (may_delete)
            cascade(&rows, parent, true, source, out);
        if (may_update && changes_referenced(&rows, parent))
            cascade(&rows, parent, false, source, out);
    }
    if (!fits || rows.data.is_short)
        change_flush(source, CAUSE_CASCADE, out);
}
