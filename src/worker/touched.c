#include "worker/touched.h"

#include "feed/choice.h"
#include "query/change.h"

void touched_add(struct touched *touched, struct entity *entity, const char *id)
{
    for (size_t i = 0; i < touched->count; i++)
        if (touched->items[i].entity == entity && strcmp(touched->items[i].id, id) == 0)
            return;
    touched->items =
        must_have(reallocarray(touched->items, touched->count + 1, sizeof *touched->items));
    touched->items[touched->count++] = (struct touch){entity, .id = span_copy(span_of(id))};
}

bool touched_has_others(const struct entities *entities, const struct entity *entity)
{
    for (size_t i = 0; i < entities->count; i++)
        if (i != entity->index && entity_shares_table(&entities->items[i], entity))
            return true;
    return false;
}

/*
 * Does `table` still have the id columns of `view`? A view whose columns are gone can have no
 * entries in use, and must not make the write fail.
 */
static bool is_usable(const struct table *view, const struct table *table)
{
    for (size_t i = 0; view && i < view->id.count; i++)
        if (!table_column(table, view->id.columns[i]->name))
            return false;
    return view;
}

/* The row that a look has found, as a change. */
struct looked_row {
    struct change change;
    const struct entities *entities;
    const struct entity *entity;
    const struct table *views[CONFIG_MAX_ENTITIES];
    size_t view_count;
    const struct span *values;
    struct invalidations invalidations;
};

static enum value read_value(const struct change *change, UNUSED enum side side,
                             const struct table *table, const struct column *column,
                             struct buf *out)
{
    const struct looked_row *row = CONTAINER_OF(change, struct looked_row, change);
    const struct span *value = row->values;
    for (size_t view = 0; view < row->view_count; view++) {
        for (size_t i = 0; i < row->views[view]->id.count; i++, value++) {
            if (row->views[view] != table || table->id.columns[i] != column)
                continue;
            buf_add(out, value->data ? *value : SPAN(""));
            return value->data ? VALUE_KNOWN : VALUE_NULL;
        }
    }
    return VALUE_UNKNOWN;
}

static void on_ids(const struct span *values, void *argument)
{
    struct looked_row *row = argument;
    row->values = values;
    for (size_t i = 0; i < row->entities->source_count; i++)
        if (entity_shares_table(&row->entities->items[i], row->entity))
            change_invalidate(&row->change, &row->entities->items[i], &row->invalidations);
}

/* What would need a flush has no usable description, and so no entries in use on this node. */
bool touched_look(struct touched *touched, struct backends *backends,
                  const struct entities *entities, const struct entity *entity, struct look *look,
                  struct buf *stored_id)
{
    struct looked_row row = {{{look->is_before, !look->is_before}, CAUSE_ROW, .read = read_value},
                             entities,
                             .entity = entity};
    for (struct entity *each = entities->items; each < entities->items + entities->count; each++) {
        const struct table *view = each->table;
        if (entity_shares_table(each, entity) && is_usable(view, look->table))
            row.views[row.view_count++] = view;
    }
    struct look whole = *look;
    whole.views = row.views;
    whole.view_count = row.view_count;
    whole.on_ids = on_ids;
    whole.argument = &row;
    bool done = modify_look(backends->db, &whole);
    look->is_found = whole.is_found;
    for (size_t i = 0; i < row.invalidations.count; i++) {
        const struct invalidation *share = &row.invalidations.items[i];
        const char *id = invalidations_next_id(share, NULL);
        if (id)
            touched_add(touched, &entities->items[share->entity], id);
        if (id && share->entity == entity->index) {
            buf_clear(stored_id);
            buf_add(stored_id, span_of(id));
        }
    }
    invalidations_free(&row.invalidations);
    return done;
}

/* Lists need no record, because without triggers no list is cached. */
bool touched_record(const struct touched *touched, struct backends *backends)
{
    const struct feed_ops *ops = choice_ops(backends->health->feed);
    if (!ops || !ops->record || backends->health->feed_bypass)
        return true;
    for (const struct touch *touch = touched->items; touch < touched->items + touched->count;
         touch++)
        if (!entity_is_list(touch->entity) &&
            backends->health->sync_states[touch->entity->index].is_ttl_only &&
            !ops->record(backends->db, touch->entity, &touch->id, 1))
            return false;
    return true;
}

bool touched_invalidate(struct touched *touched, struct backends *backends)
{
    bool done = invalidate_touches(backends, touched->items, touched->count);
    for (size_t i = 0; !done && backends->health->feed == FEED_NONE && i < touched->count; i++)
        sync_state_request_flush(&backends->health->sync_states[touched->items[i].entity->index]);
    return done;
}

void touched_finish(struct touched *touched, struct rebuilder *rebuilder)
{
    for (size_t i = 0; i < touched->count; i++) {
        struct touch *touch = &touched->items[i];
        if (touch->is_hot)
            rebuilder_request(rebuilder, touch->entity, touch->id, REBUILD_WRITTEN);
        free((char *)touch->id);
    }
    free(touched->items);
    *touched = (struct touched){0};
}
