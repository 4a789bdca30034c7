/* Replaces db/db.c, db/describe.c and db/select.c. */
#include "fakes.h"

#include "entity/row.h"

#include <stdio.h>

struct fake_mysql fake_mysql;

static struct key key_of(const struct entity_config *config, const char *id)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%s/%s", config->name, id);
    return key;
}

void fake_mysql_set(const struct entity *entity, const char *id, const char *rows)
{
    map_put(&fake_mysql.rows, key_of(entity->config, id).text, rows, 0);
}

/* Writes a list's value as entity/row.h describes it, or nothing if no rows are left. */
static void add_list(struct buf *out, struct span lines, size_t offset, size_t size)
{
    size_t count = 0;
    for (; offset && lines.length; offset--)
        span_cut(&lines, '\n');
    for (; count < size && lines.length; count++) {
        buf_add(out, count ? SPAN("") : SPAN("["));
        buf_add(out, span_cut(&lines, '\n'));
        buf_add(out, SPAN(","));
    }
    if (count)
        buf_printf(out, "%zu]", count + (lines.length > 0));
}

static void select_one(const struct entity_config *config, struct selected *into, size_t offset,
                       size_t size)
{
    const struct item *item = map_find(&fake_mysql.rows, key_of(config, into->id).text);
    buf_clear(into->row);
    if (item && config->kind == KIND_ENTITY)
        buf_add(into->row, span_of(item->value));
    else if (item)
        add_list(into->row, span_of(item->value), offset, size);
    into->found = into->row->length > ROW_MAX_BYTES ? SELECTED_TOO_LARGE
                  : into->row->length               ? SELECTED_ROW
                                                    : SELECTED_NONE;
}

static bool begin_select(size_t ids)
{
    trace_add("SELECT");
    fake_mysql.selects++;
    fake_mysql.selected_ids += ids;
    return fake_mysql.fault == DB_FINE;
}

static void end_select(void)
{
    void (*hook)(void) = fake_mysql.during_select;
    fake_mysql.during_select = NULL;
    if (hook)
        hook();
}

bool select_rows(UNUSED struct db *db, struct entity *entity, struct selected *rows, size_t count)
{
    assert(entity->table && count >= 1 && count <= SELECT_MAX_IDS);
    if (!begin_select(count))
        return false;
    size_t bytes = 0;
    for (struct selected *each = rows; each < rows + count; each++) {
        select_one(entity->config, each, 0, (size_t)entity->config->limit);
        if (each->found != SELECTED_NONE && bytes >= SELECT_MAX_BYTES) {
            each->found = SELECTED_LEFT_OUT;
            buf_clear(each->row);
        }
        bytes += each->row->length;
    }
    end_select();
    return true;
}

bool select_page(UNUSED struct db *db, const struct table *table, struct selected *list,
                 size_t offset, size_t size)
{
    if (!begin_select(1))
        return false;
    select_one(table->config, list, offset, size);
    end_select();
    return true;
}

/* The tests describe each table themselves. */
bool describe_table(UNUSED struct db *db, UNUSED struct entity *entity)
{
    abort();
}

enum db_fault db_fault(UNUSED const struct db *db)
{
    return fake_mysql.fault;
}

const char *db_error(UNUSED const struct db *db)
{
    return "it failed";
}

struct db *db_new(UNUSED const struct mysql_config *config)
{
    return NULL;
}

void db_keep_to_server(UNUSED struct db *db, UNUSED const _Atomic uint64_t *server)
{
}

void db_free(UNUSED struct db *db)
{
}
