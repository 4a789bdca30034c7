#include "query/change.h"

#include "entity/id.h"
#include "query/spelling.h"

struct scratch {
    struct buf values;
    struct buf id;
};

/*
 * Reads the row's values of `table->by`. Returns VALUE_NULL if the row is in no entry, because a
 * column is NULL whose condition cannot be dropped.
 */
static enum value read_values(const struct change *change, enum side side,
                              const struct table *table, struct scratch *scratch,
                              struct spelled *spelled)
{
    uint32_t ignored = spelling_find_ignored(table);
    bool is_known = true;
    buf_clear(&scratch->values);
    spelled->raw = 0;
    for (size_t i = 0; i < table->by.count; i++) {
        size_t start = scratch->values.length;
        enum value value = ignored >> i & 1 ? VALUE_NULL
                                            : change->read(change, side, table,
                                                           table->by.columns[i], &scratch->values);
        if (value == VALUE_NULL && !(table->config->optional >> i & 1))
            return VALUE_NULL;
        is_known &= value != VALUE_UNKNOWN;
        spelled->raw |= (uint32_t)(value == VALUE_RAW) << i;
        spelled->values[i] =
            (struct span){value == VALUE_NULL ? NULL : "", scratch->values.length - start};
    }
    struct span rest = buf_span(&scratch->values);
    for (size_t i = 0; i < table->by.count; i++)
        if (spelled->values[i].data)
            spelled->values[i] = span_take_front(&rest, spelled->values[i].length);
    return is_known ? VALUE_KNOWN : VALUE_UNKNOWN;
}

/* A result may have dropped any of the optional conditions, so each subset of them has a version.
 */
static void add_versions(const struct table *input, const struct spelled *row, struct buf *id,
                         struct invalidations *out, struct invalidation *share)
{
    uint32_t optional = 0;
    for (size_t i = 0; i < input->by.count; i++)
        optional |= row->values[i].data ? input->config->optional & 1U << i : 0;
    for (uint32_t dropped = optional;; dropped = (dropped - 1) & optional) {
        struct spelled spelled = *row;
        for (size_t i = 0; i < input->by.count; i++)
            spelled.values[i].data = dropped >> i & 1 ? NULL : spelled.values[i].data;
        if (spelling_of_version(id, input, &spelled))
            invalidations_add_id(out, share, buf_span(id));
        if (!dropped)
            break;
    }
}

static void invalidate_one(const struct change *change, const struct entity *entity,
                           struct scratch *scratch, struct invalidations *out)
{
    const struct table *table = entity->table;
    struct invalidation *share = invalidations_of(out, entity->index);
    if (entity->config->kind == KIND_ENTITY && entity->config->is_bare_table)
        return;
    if (table && change->has_row[SIDE_BEFORE] && change->has_row[SIDE_AFTER] && change->keeps &&
        change->keeps(change, table))
        return;
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER && !share->cause; side++) {
        struct spelled spelled;
        if (!change->has_row[side])
            continue;
        enum value row = table && change->read ? read_values(change, side, table, scratch, &spelled)
                                               : VALUE_UNKNOWN;
        if (row == VALUE_UNKNOWN)
            invalidations_add_flush(out, share, change->cause);
        if (row != VALUE_KNOWN)
            continue;
        if (!entity_is_query(entity) && spelling_of_key(&scratch->id, table, &spelled))
            invalidations_add_id(out, share, buf_span(&scratch->id));
        if (table->input_count)
            add_versions(table, &spelled, &scratch->id, out, share);
    }
}

void change_invalidate(const struct change *change, const struct entity *entity,
                       struct invalidations *out)
{
    struct scratch scratch = {0};
    invalidate_one(change, entity, &scratch, out);
    for (const struct entity *list = entity; !entity_is_query(entity) && (list = list->next_list);)
        invalidate_one(change, list, &scratch, out);
    buf_free(&scratch.values);
    buf_free(&scratch.id);
}

void change_invalidate_id(const struct entity *entity, const char *id, struct invalidations *out)
{
    struct texts ids = {0};
    texts_add(&ids, span_of(id));
    spelling_list_versions(entity->table, id, &ids);
    for (size_t i = 0; i < ids.count; i++)
        invalidations_add_id(out, invalidations_of(out, entity->index), span_of(ids.items[i]));
    texts_free(&ids);
    for (const struct entity *list = entity; !entity_is_query(entity) && (list = list->next_list);)
        change_flush(list, CAUSE_UNNAMED, out);
}
