/* Replaces db/collate.c, db/db.c, db/describe.c and db/select.c. */
#include "fakes.h"

#include "db/collate.h"
#include "db/describe.h"
#include "db/select.h"
#include "entity/arguments.h"
#include "entity/row.h"
#include "query/spelling.h"

#include <ctype.h>
#include <stdio.h>

struct fake_mysql fake_mysql;

/* All pages of a list are cut from the same rows. */
static struct key key_of(const struct entity_config *config, const char *id)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%s/%.*s", config->name, (int)strcspn(id, ";"), id);
    return key;
}

void fake_mysql_set(const struct entity *entity, const char *id, const char *rows)
{
    map_put(&fake_mysql.rows, key_of(entity->config, id).text, rows, 0);
}

/* Writes a page's value as entity/row.h describes it. */
static void add_page(struct buf *out, const struct table *table, const char *id, struct span lines)
{
    struct arguments page;
    struct rows rows = {0};
    bool is_valid = arguments_of_id(&page, table, id);
    assert(is_valid);
    for (size_t skipped = (page.current - 1) * page.size; skipped && lines.length; skipped--)
        span_cut(&lines, '\n');
    buf_add(out, SPAN("["));
    for (; rows.count < page.size && lines.length; rows.count++) {
        buf_add(out, rows.count ? SPAN(",") : SPAN(""));
        buf_add(out, span_cut(&lines, '\n'));
    }
    rows.has_more = lines.length && config_has_pages(table->config);
    row_close_list(out, rows);
    if (!rows.count && !config_has_pages(table->config))
        buf_clear(out);
    arguments_free(&page);
}

static void select_one(const struct table *table, struct selected *into)
{
    const struct item *item = map_find(&fake_mysql.rows, key_of(table->config, into->id).text);
    struct span rows = span_of(item ? item->value : "");
    into->until = fake_mysql.until;
    buf_clear(into->row);
    if (table->config->kind == KIND_ENTITY)
        buf_add(into->row, rows);
    else
        add_page(into->row, table, into->id, rows);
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
        select_one(entity->table, each);
        if (each->found != SELECTED_NONE && bytes >= SELECT_MAX_BYTES) {
            each->found = SELECTED_LEFT_OUT;
            buf_clear(each->row);
        }
        bytes += each->row->length;
    }
    end_select();
    return true;
}

/* A spelling may have one text, as its last part. The collation ignores the case of ASCII. */
bool collate_ids(UNUSED struct db *db, struct texts *ids)
{
    trace_add("WEIGHT_STRING");
    for (size_t i = 0; fake_mysql.fault == DB_FINE && i < ids->count; i++) {
        const char *spelling = ids->items[i];
        if (!spelling_is_pending(spelling))
            continue;
        const char *hex = strrchr(spelling, ':') + 1;
        struct buf folded = {0};
        buf_add(&folded, (struct span){spelling, (size_t)(hex - spelling)});
        bool is_hex = buf_add_from_hex(&folded, span_of(hex));
        assert(is_hex);
        for (char *c = buf_text(&folded); *c; c++)
            *c = (char)tolower((unsigned char)*c);
        ids->items[i] = span_copy(span_of(spelling_finish(buf_span(&folded)).text));
        free((char *)spelling);
        buf_free(&folded);
    }
    return fake_mysql.fault == DB_FINE;
}

/* Only a writer and the keeper resolve invalidations. */
bool collate_is_needed(UNUSED const struct invalidations *all)
{
    abort();
}

bool collate_invalidations(UNUSED struct db *db, UNUSED struct invalidations *all)
{
    abort();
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

bool db_was_slow(UNUSED const struct db *db)
{
    return fake_mysql.is_slow;
}

bool db_gave_up(UNUSED const struct db *db)
{
    return fake_mysql.is_express && fake_mysql.fault == DB_BUSY;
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
