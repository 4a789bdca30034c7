#include "cli/check_lists.h"

#include "cli/finding.h"
#include "db/indexes.h"
#include "db/select.h"

/* MySQL can find a list's rows by an index that starts with any of its `by`. */
static bool finds_rows(const struct index *index, const struct entity_config *list)
{
    if (list->by.count)
        return index->is_ordered && indexes_place(&list->by, index->columns.items[0]);
    /* With no `by`, only an index that is in its order spares a sort of the whole table. */
    for (size_t i = 0; list->order.columns.count && i < index->columns.count; i++) {
        if (indexes_place(&list->order.columns, index->columns.items[i]) == 1)
            return index->is_ordered;
        if (!indexes_place(&list->where.columns, index->columns.items[i]))
            return false;
    }
    return !list->order.columns.count;
}

static void advise_index(const struct table *table, const char *problem)
{
    const struct entity_config *list = table->config;
    struct buf columns = {0};
    for (size_t i = 0; i < table->id.count; i++)
        buf_printf(&columns, ", %s%s", table->id.columns[i]->sql_name,
                   table->id.columns[i]->is_long ? "(191)" : "");
    for (size_t i = 0; i < table->order.count; i++)
        buf_printf(&columns, ", %s%s", table->order.columns[i]->sql_name,
                   list->order.descending >> i & 1 ? " DESC" : "");
    finding_report(WARNING, "%s: %s." ADVICE "Run ALTER TABLE %s ADD %s (%s).", list->name, problem,
                   table->sql_name, list->kind == KIND_LOOKUP ? "UNIQUE" : "INDEX",
                   buf_text(&columns) + strlen(", "));
    buf_free(&columns);
}

static bool check_list(struct db *db, struct entity *list)
{
    const struct entity_config *config = list->config;
    struct indexes indexes = {0};
    if (!select_try(db, list) || !indexes_read(db, config->table, &indexes)) {
        indexes_free(&indexes);
        return finding_report(FAILED, "%s: %s" ADVICE "Check [%s %s].", config->name, db_error(db),
                              config_kind_name(config), config->name);
    }
    bool has_index = false;
    for (size_t i = 0; i < indexes.count; i++)
        has_index |= finds_rows(&indexes.items[i], config);
    if (config->kind == KIND_LOOKUP && !indexes_find_unique(&indexes, &config->by))
        advise_index(list->table,
                     has_index
                         ? "no unique index makes it one row, so it gives the first by key"
                         : "no unique index makes it one row, and each load reads the whole table");
    else if (!has_index)
        advise_index(list->table, "it has no usable index, so each load reads the whole table");
    else
        finding_report(OK, "%s: a %s of %s, with an index", config->name, config_kind_name(config),
                       config->source->name);
    indexes_free(&indexes);
    return true;
}

bool check_lists(struct db *db, struct entities *entities)
{
    bool is_healthy = true;
    struct error error;
    for (size_t i = entities->source_count; i < entities->named_count; i++)
        is_healthy &= !entities->items[i].source->table || check_list(db, &entities->items[i]);
    for (const struct entity *entity = entities->items;
         entity < entities->items + entities->named_count; entity++)
        if (entity->table && !entities_check(entities, entity, &error))
            is_healthy = finding_report(FAILED, "%s: %s", entity->config->name, error.text);
    return is_healthy;
}
