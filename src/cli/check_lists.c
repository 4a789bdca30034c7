#include "cli/check_lists.h"

#include "base/finding.h"
#include "cli/check_queries.h"
#include "cli/check_relations.h"
#include "db/indexes.h"
#include "db/select.h"

/* Up to this many rows, a scan or a sort takes about as long as the round trip to the server. */
#define SMALL_TABLE 1000

/* MariaDB has had descending indexes since 10.8. */
#define MARIADB_DESCENDING 100800

/* MySQL can find a list's rows through an index that starts with any of the list's `by` columns. */
static bool finds_rows(const struct index *index, const struct entity_config *list)
{
    if (list->by.count)
        return index->is_ordered && texts_place(&list->by, index->columns.items[0]);
    /* With no `by`, only an index in the list's order avoids a sort of the whole table. */
    for (size_t i = 0; list->order.columns.count && i < index->columns.count; i++) {
        if (texts_place(&list->order.columns, index->columns.items[i]) == 1)
            return index->is_ordered;
        if (!texts_place(&list->where.columns, index->columns.items[i]))
            return false;
    }
    return !list->order.columns.count;
}

/* The columns that a list's SELECT sorts by: `order` and then the key, without those in `by`. */
struct sorting {
    const struct column *columns[2 * COLUMNS_MAX_PARTS];
    bool descends[2 * COLUMNS_MAX_PARTS];
    size_t count;
};

static void sort_by(struct sorting *sorting, const struct table *table, const struct column *column,
                    bool descends)
{
    for (size_t i = 0; i < sorting->count; i++)
        if (sorting->columns[i] == column)
            return;
    if (texts_place(&table->config->by, column->name))
        return;
    sorting->descends[sorting->count] = descends;
    sorting->columns[sorting->count++] = column;
}

static struct sorting sorting_of(const struct table *table)
{
    struct sorting sorting = {0};
    for (size_t i = 0; i < table->order.count; i++)
        sort_by(&sorting, table, table->order.columns[i], table->config->order.descending >> i & 1);
    for (size_t i = 0; i < table->key.count; i++)
        sort_by(&sorting, table, table->key.columns[i], false);
    return sorting;
}

/* The progress of matching an index's columns, one at a time, against a sorting. */
struct walk {
    const struct sorting *sorting;
    size_t matched;
    bool is_backwards;
};

/*
 * Do all of a list's rows have the same value in this column? The text search relies on where_parse
 * putting a space between tokens.
 */
static bool is_fixed(const struct entity_config *list, const char *name)
{
    static const char *const tests[] = {"= ", "IS NULL"};
    const char *where = list->where.sql ? list->where.sql : "";
    bool is_tested = false;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        struct buf test = {0};
        buf_printf(&test, "`%s` %s", name, tests[i]);
        is_tested |= strcasestr(where, buf_text(&test)) != NULL;
        buf_free(&test);
    }
    return texts_place(&list->by, name) ||
           (is_tested && !strcasestr(where, " OR ") && !strstr(where, "||"));
}

/* An InnoDB index key has at most 3,072 bytes, which three columns of 255 characters fill. */
static bool needs_prefix(const struct column *column)
{
    return column->is_long || column->length > UINT8_MAX;
}

/* Matches the index's column at `place`. False if the index cannot give the order. */
static bool step(struct walk *walk, const struct entity_config *list, const struct index *index,
                 size_t place)
{
    const struct sorting *sorting = walk->sorting;
    const char *name = index->columns.items[place];
    if (walk->matched == sorting->count)
        return true;
    if (!span_is_word(span_of(name), sorting->columns[walk->matched]->name))
        return is_fixed(list, name);
    bool is_backwards = (index->descending >> place & 1) != sorting->descends[walk->matched];
    bool goes_on =
        !(index->prefixes >> place & 1) && (!walk->matched || is_backwards == walk->is_backwards);
    walk->is_backwards = is_backwards;
    walk->matched++;
    return goes_on;
}

/* Does the index return a list's rows in order? InnoDB appends `primary` to every index. */
static bool sorts_rows(const struct index *index, const struct index *primary,
                       const struct table *table)
{
    struct sorting sorting = sorting_of(table);
    struct walk walk = {.sorting = &sorting};
    for (size_t i = 0; i < index->columns.count; i++)
        if (!step(&walk, table->config, index, i))
            return false;
    for (size_t i = 0; !index->is_unique && i < primary->columns.count; i++)
        if (!texts_place(&index->columns, primary->columns.items[i]) &&
            !step(&walk, table->config, primary, i))
            return false;
    return index->is_unique || walk.matched == sorting.count;
}

/* Could any index avoid the sort? */
static bool can_be_indexed(const struct db *db, const struct table *table)
{
    for (size_t i = 0; i < table->order.count; i++)
        if (needs_prefix(table->order.columns[i]))
            return false;
    return !table->config->order.descending || !db_is_mariadb(db) ||
           db_version(db) >= MARIADB_DESCENDING;
}

/* Never advises a UNIQUE index, which could refuse rows that the application needs to write. */
static void advise_index(const struct table *table, bool sorts, const char *problem)
{
    struct sorting sorting = sorts ? sorting_of(table) : (struct sorting){0};
    struct buf columns = {0};
    while (sorting.count > 1 - MIN(table->id.count, 1) &&
           sorting.columns[sorting.count - 1]->is_primary && !sorting.descends[sorting.count - 1] &&
           table->key.columns[0]->is_primary)
        sorting.count--; /* InnoDB appends the primary key's columns by itself */
    for (size_t i = 0; i < table->id.count; i++)
        buf_printf(&columns, ", %s%s", table->id.columns[i]->sql_name,
                   needs_prefix(table->id.columns[i]) ? "(191)" : "");
    for (size_t i = 0; i < sorting.count; i++)
        buf_printf(&columns, ", %s%s", sorting.columns[i]->sql_name,
                   sorting.descends[i] ? " DESC" : "");
    if (columns.length)
        finding_report(WARNING, "%s: %s." ADVICE "Run ALTER TABLE %s ADD INDEX (%s).",
                       table->config->name, problem, table->sql_name,
                       buf_text(&columns) + strlen(", "));
    else
        finding_report(WARNING, "%s: %s." ADVICE "No index can give this order; choose another.",
                       table->config->name, problem);
    buf_free(&columns);
}

/* Probes for a row, because the server's row count is an estimate that MySQL caches for a day. */
static bool find_size(struct db *db, const struct table *table, bool *is_small)
{
    struct buf sql = {0};
    int64_t is_large = 0;
    buf_printf(&sql, "SELECT 1 FROM %s LIMIT 1 OFFSET %d", table->sql_name, SMALL_TABLE);
    bool done = db_number(db, buf_text(&sql), NULL, &is_large);
    buf_free(&sql);
    *is_small = !is_large;
    return done;
}

static bool check_list(struct db *db, struct entity *list)
{
    const struct entity_config *config = list->config;
    struct indexes indexes = {0};
    bool is_small = false;
    if (!select_try(db, list) || !find_size(db, list->table, &is_small) ||
        !indexes_read(db, config->table, &indexes)) {
        indexes_free(&indexes);
        return finding_report(FAILED, "%s: %s" ADVICE "Check [%s %s].", config->name, db_error(db),
                              config_kind_name(config), config->name);
    }
    const struct table *table = list->table;
    bool has_index = false;
    bool is_sorted = config->kind == KIND_LOOKUP || (!config->by.count && !table->order.count);
    for (size_t i = 0; i < indexes.count; i++) {
        bool finds = finds_rows(&indexes.items[i], config);
        has_index |= finds;
        is_sorted |= finds && sorts_rows(&indexes.items[i], indexes.items, table);
    }
    bool can_sort = config->kind == KIND_LIST && can_be_indexed(db, table);
    if (!is_small && !has_index)
        advise_index(table, can_sort, "it has no usable index, so each load reads the whole table");
    else if (!is_small && !is_sorted && can_sort)
        advise_index(
            table, true,
            "no index gives its order, so each load sorts all rows that match (a filesort)");
    else if (!is_small && !is_sorted)
        finding_report(WARNING,
                       "%s: each load sorts all rows that match (a filesort)." ADVICE
                       "On this server no index can give that order; choose another.",
                       config->name);
    else
        finding_report(OK, "%s: a %s of %s%s%s", config->name, config_kind_name(config),
                       config->source->name, has_index ? ", with an index" : "",
                       config->kind == KIND_LOOKUP && !indexes_find_unique(&indexes, &config->by)
                           ? "; several rows can match, so it gives the first by key"
                           : "");
    indexes_free(&indexes);
    return true;
}

bool check_lists(struct db *db, struct entities *entities)
{
    bool is_healthy = true;
    struct error error;
    for (size_t i = entities->source_count; i < entities->named_count; i++)
        is_healthy &=
            entities->items[i].config->kind == KIND_QUERY
                ? check_query(db, &entities->items[i])
                : !entities->items[i].source->table || check_list(db, &entities->items[i]);
    for (const struct entity *entity = entities->items;
         entity < entities->items + entities->named_count; entity++)
        if (entity->table && !entities_check(entities, entity, &error))
            is_healthy = finding_report(FAILED, "%s: %s", entity->config->name, error.text);
    for (size_t i = 0; i < entities->named_count; i++)
        is_healthy &= entities->items[i].source != &entities->items[i] ||
                      check_relations(db, entities, &entities->items[i]);
    return is_healthy;
}
