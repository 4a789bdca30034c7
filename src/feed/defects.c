#include "feed/defects.h"

#include "shm/events.h"

static void add_if_lost(struct texts *lost, const struct table *table, const char *name)
{
    if (!table_column(table, name) && !texts_place(lost, name))
        texts_add(lost, span_of(name));
}

/* With columns = *, only the earlier descriptions show what the clients have been getting. */
static void list_lost_columns(const struct table *table, struct buf *out)
{
    const struct texts *named = &table->config->columns;
    struct texts lost = {0};
    for (size_t i = 0; i < named->count; i++)
        add_if_lost(&lost, table, named->items[i]);
    for (const struct table *old = table->replaced; old; old = old->replaced)
        for (size_t i = 0; i < old->column_count; i++)
            if (old->columns[i].is_published)
                add_if_lost(&lost, table, old->columns[i].name);
    for (size_t i = 0; i < lost.count; i++)
        buf_printf(out, "%s%s", i ? ", " : "", lost.items[i]);
    texts_free(&lost);
}

static void judge_columns(struct health *health, const struct entity *source)
{
    struct buf lost = {0};
    list_lost_columns(source->table, &lost);
    if (health_set_defect(health, source->index, DEFECT_COLUMNS, buf_text(&lost))) {
        if (lost.length)
            events_add(EVENT_COLUMN, events_name(source->config->name), NULL,
                       "its table has lost the published column %s", buf_text(&lost));
        else
            events_add(EVENT_RECOVERY, events_name(source->config->name), NULL,
                       "its table has every published column again");
    }
    buf_free(&lost);
}

/*
 * The workers go on with a table's last description. Its SELECT still works after some changes that
 * end caching, such as a dropped primary key.
 */
static bool is_refused(struct db *db, const struct table *table)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SELECT 1"));
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_used)
            buf_printf(&sql, ", %s", table->columns[i].sql_name);
    buf_printf(&sql, " FROM %s LIMIT 0", table->sql_name);
    bool is_done = db_ask(db, buf_text(&sql), NULL, NULL);
    buf_free(&sql);
    return !is_done && db_fault(db) != DB_BUSY;
}

static bool do_reads_fail(struct db *db, const struct entity *entity)
{
    const struct table *table = entity->table;
    if (!table || entity->config->kind != KIND_QUERY)
        return !table || is_refused(db, table);
    for (size_t i = 0; i < table->input_count; i++)
        if (is_refused(db, table->inputs[i]))
            return true;
    return false;
}

/* `cause` says why the entity cannot be cached, or is empty. */
static void judge_reads(struct backends *backends, const struct entity *entity, const char *cause)
{
    bool fails = *cause && do_reads_fail(backends->db, entity);
    if (!fails || !db_is_unreachable(db_fault(backends->db)))
        health_set_defect(backends->health, entity->index, DEFECT_UNSERVED, fails ? cause : "");
}

void defects_judge_source(struct backends *backends, const struct entity *source, bool is_described)
{
    struct error error = {""};
    bool is_gone = !is_described && db_fault(backends->db) == DB_NO_TABLE;
    if (is_described)
        judge_columns(backends->health, source);
    else
        failure(&error, "%s", db_error(backends->db));
    for (const struct entity *each = source; each && !db_is_unreachable(db_fault(backends->db));
         each = each->next_list) {
        struct error own = error;
        if (each->config->kind == KIND_INPUT)
            continue;
        if (is_described && !entity_fits_source(each))
            table_free(table_new(each->config, span_of(source->table->description), &own));
        if (is_gone)
            health_set_defect(backends->health, each->index, DEFECT_UNSERVED, own.text);
        else
            judge_reads(backends, each, own.text);
    }
}

void defects_judge_query(struct backends *backends, const struct entity *query, bool has_failed)
{
    struct error error;
    failure(&error, "%s", has_failed ? db_error(backends->db) : "");
    for (size_t i = 0; i < query->input_count && !*error.text; i++)
        error = health_defect(backends->health, query->inputs[i].source->index, DEFECT_UNSERVED);
    judge_reads(backends, query, error.text);
}
