#include "query/change.h"

#include "entity/id.h"

struct scratch {
    struct buf values;
    struct buf id;
};

/*
 * Leaves the row's id in `scratch->id`. Returns VALUE_NULL if the row is in no entry, because its
 * values make no id.
 */
static enum value find_id(const struct change *change, enum side side, const struct table *table,
                          struct scratch *scratch)
{
    struct span values[COLUMNS_MAX_PARTS];
    bool is_known = true;
    buf_clear(&scratch->values);
    for (size_t i = 0; i < table->id.count; i++) {
        size_t start = scratch->values.length;
        enum value value =
            change->read(change, side, table, table->id.columns[i], &scratch->values);
        if (value == VALUE_NULL)
            return VALUE_NULL;
        is_known &= value == VALUE_KNOWN;
        values[i].length = scratch->values.length - start;
    }
    if (!is_known)
        return VALUE_UNKNOWN;
    struct span rest = buf_span(&scratch->values);
    struct error error;
    for (size_t i = 0; i < table->id.count; i++)
        values[i] = span_take_front(&rest, values[i].length);
    return id_from_values(&scratch->id, table, values, &error) == ID_MADE ? VALUE_KNOWN
                                                                          : VALUE_NULL;
}

static void invalidate_one(const struct change *change, const struct entity *entity,
                           struct scratch *scratch, struct invalidations *out)
{
    const struct table *table = entity->table;
    struct invalidation *share = invalidations_of(out, entity->index);
    if (table && change->has_row[SIDE_BEFORE] && change->has_row[SIDE_AFTER] && change->keeps &&
        change->keeps(change, table))
        return;
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER && !share->cause; side++) {
        if (!change->has_row[side])
            continue;
        enum value id =
            table && change->read ? find_id(change, side, table, scratch) : VALUE_UNKNOWN;
        if (id == VALUE_KNOWN)
            invalidations_add_id(out, share, buf_span(&scratch->id));
        else if (id == VALUE_UNKNOWN)
            invalidations_add_flush(out, share, change->cause);
    }
}

void change_invalidate(const struct change *change, const struct entity *entity,
                       struct invalidations *out)
{
    struct scratch scratch = {0};
    invalidate_one(change, entity, &scratch, out);
    for (const struct entity *list = entity; !entity_is_list(entity) && (list = list->next_list);)
        invalidate_one(change, list, &scratch, out);
    buf_free(&scratch.values);
    buf_free(&scratch.id);
}
