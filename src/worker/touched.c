#include "worker/touched.h"

#include "db/changes.h"

void touched_add(struct touched *touched, struct entity *entity, const char *id)
{
    for (size_t i = 0; i < touched->count; i++)
        if (touched->items[i].entity == entity && strcmp(touched->items[i].id, id) == 0)
            return;
    touched->items =
        must_have(reallocarray(touched->items, touched->count + 1, sizeof *touched->items));
    touched->items[touched->count++] = (struct touch){entity, .id = span_copy(span_of(id))};
}

bool touched_shares_table(const struct entity *a, const struct entity *b)
{
    const struct table *tables[] = {a->source->table, b->source->table};
    return tables[0] && tables[1] ? strcmp(tables[0]->server_name, tables[1]->server_name) == 0
                                  : strcasecmp(a->config->table, b->config->table) == 0;
}

bool touched_has_others(const struct entities *entities, const struct entity *entity)
{
    for (size_t i = 0; i < entities->count; i++)
        if (i != entity->index && touched_shares_table(&entities->items[i], entity))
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

bool touched_look(struct touched *touched, struct backends *backends,
                  const struct entities *entities, const struct entity *entity, struct look *look,
                  struct buf *stored_id)
{
    struct entity *others[CONFIG_MAX_ENTITIES];
    const struct table *views[CONFIG_MAX_ENTITIES];
    size_t count = 0;
    for (struct entity *each = entities->items; each < entities->items + entities->count; each++) {
        const struct table *view = each->table;
        if (touched_shares_table(each, entity) && is_usable(view, look->table)) {
            others[count] = each;
            views[count++] = view;
        }
    }
    look->views = views;
    look->view_count = count;
    look->ids = NEW(struct buf, count);
    bool done = modify_look(backends->db, look);
    for (size_t i = 0; i < count; i++) {
        if (look->ids[i].length)
            touched_add(touched, others[i], buf_text(&look->ids[i]));
        if (look->ids[i].length && others[i] == entity) {
            buf_clear(stored_id);
            buf_add(stored_id, buf_span(&look->ids[i]));
        }
        buf_free(&look->ids[i]);
    }
    free(look->ids);
    look->views = NULL;
    return done;
}

/*
 * A change table of format 1 has no column for a key that is not a number. The write goes ahead
 * without its record: no node uses Redis until `migrate` has upgraded the table, and a flush
 * follows.
 */
static bool add_record(const struct touch *touch, struct backends *backends)
{
    return changes_record(backends->db, touch->entity, &touch->id, 1) ||
           (backends->health->feed == FEED_TOO_OLD && db_fault(backends->db) == DB_ALTERED);
}

/*
 * If a trigger has just been lost and `has_triggers` is still true, the keeper flushes the entity
 * anyway when it notices. Lists need no record, because without triggers no list is cached.
 */
bool touched_record(const struct touched *touched, struct backends *backends)
{
    if (config_has_binlog(db_config(backends->db)))
        return true;
    for (const struct touch *touch = touched->items; touch < touched->items + touched->count;
         touch++)
        if (!entity_is_list(touch->entity) &&
            !backends->health->sync_states[touch->entity->index].has_triggers &&
            !add_record(touch, backends))
            return false;
    return true;
}

bool touched_invalidate(struct touched *touched, struct backends *backends)
{
    return invalidate_touches(backends, touched->items, touched->count);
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
