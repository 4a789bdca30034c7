#include "db/changes.h"

#include "db/primacy.h"
#include "db/record.h"

#include <sodium.h>

#define TEXT_OF(number) #number
#define LIMIT_OF(number) " LIMIT " TEXT_OF(number)
#define LIMIT LIMIT_OF(CHANGES_PAGE)

/* An entity's name needs no quoting; see config_check_name. */
#define FROM_ENTITY " FROM " CHANGES_TABLE " FORCE INDEX (by_position) WHERE entity = '%s' AND "

/* With `position` in the ORDER BY, MySQL and MariaDB would both sort every unstamped row. */
#define WAITING FROM_ENTITY "position IS NULL AND seq > ? ORDER BY seq"

/* Without this hint, a statement on a list of rows might scan the table, and block inserts. */
#define BY_KEY " FORCE INDEX (PRIMARY)"
#define HEAD_COLUMNS "seq, position, nonce, triggers_for, triggers_hash"

/* Heads have this sequence number or a lower one. Earlier releases may have left a row at -1. */
#define HIGHEST_HEAD (-2)

static int64_t head_sequence(const struct entity *entity)
{
    return HIGHEST_HEAD - (int64_t)(entity->source->space >> 2);
}

static int64_t new_nonce(void)
{
    uint64_t random = 0;
    randombytes_buf(&random, sizeof random);
    return (int64_t)(random >> 1 | 1);
}

/* A cell's number, or `otherwise` if it is NULL or out of range. */
static int64_t number_of(struct span cell, int64_t otherwise)
{
    int64_t number = 0;
    bool is_negative = cell.data && span_take(&cell, SPAN("-"));
    return !span_to_id(cell, &number) ? otherwise : is_negative ? -number : number;
}

static void add_list(struct buf *sql, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_add(sql, SPAN(","));
        buf_add_integer(sql, numbers[i]);
    }
}

/* Runs and frees `sql`. */
static bool run(struct db *db, struct buf *sql, struct db_statement *statement)
{
    statement->sql = buf_text(sql);
    bool done = statement->value_count ? db_execute(db, statement) : db_query(db, statement);
    buf_free(sql);
    return done;
}

bool changes_are_out_of_reach(const struct db *db)
{
    return (db_fault(db) == DB_NO_TABLE || db_fault(db) == DB_DENIED) &&
           strstr(db_error(db), CHANGES_TABLE);
}

bool changes_try_privileges(struct db *db)
{
    return db_run(db, "UPDATE " CHANGES_TABLE " SET done_at = changed_at WHERE FALSE") &&
           db_run(db, "DELETE FROM " CHANGES_TABLE " WHERE FALSE");
}

/*
 * An id needs no escaping, since it has no quote or backslash. An integer key goes in new_id, where
 * a trigger would put it.
 */
bool changes_record(struct db *db, const struct entity *entity, const char *const *ids,
                    size_t count)
{
    const struct table *table = entity->table;
    bool is_numbered = table ? table_is_numbered(table) : !entity_is_list(entity);
    struct buf sql = {0};
    buf_printf(&sql, "INSERT INTO " CHANGES_TABLE " (changed_at, entity, %s) VALUES ",
               is_numbered ? "old_id, new_id" : "keyed_by, new_key");
    for (size_t i = 0; i < count; i++) {
        buf_printf(&sql, "%s(UTC_TIMESTAMP(3), '%s', ", i ? ", " : "",
                   entity->source->config->name);
        if (is_numbered) {
            buf_printf(&sql, "NULL, '%s')", ids[i]);
        } else if (!ids[i]) {
            buf_printf(&sql, "%" PRId64 ", NULL)", record_keyed_by(entity));
        } else {
            buf_printf(&sql, "%" PRId64 ", '%s')", record_keyed_by(entity), ids[i]);
        }
    }
    return run(db, &sql, &(struct db_statement){0});
}

static struct head head_of(const struct span *cells)
{
    return (struct head){true,
                         {number_of(cells[1], 0), number_of(cells[2], 0)},
                         number_of(cells[3], 0),
                         number_of(cells[4], 0)};
}

struct polling {
    struct pending *const *pages;
    size_t count;
    bool is_read_only;
};

static void take_polled(const struct span *cells, void *argument)
{
    struct polling *polling = argument;
    int64_t sequence = number_of(cells[0], 0);
    if (sequence > 0) {
        struct pending *page = polling->pages[number_of(cells[1], 0)];
        page->sequences[page->count++] = sequence;
        return;
    }
    polling->is_read_only |= !cells[0].data;
    for (size_t i = 0; i < polling->count; i++)
        if (sequence == head_sequence(polling->pages[i]->entity))
            polling->pages[i]->head = head_of(cells);
}

/*
 * The statement reads the heads last. If another keeper stamps a row meanwhile, the poll either
 * still sees the row as unstamped, or sees that the head has moved.
 */
bool changes_poll(struct db *db, struct pending *const *pages, size_t count)
{
    assert(count);
    struct db_value values[CONFIG_MAX_ENTITIES];
    int64_t heads[CONFIG_MAX_ENTITIES];
    struct buf sql = {0};
    for (size_t i = 0; i < count; i++) {
        pages[i]->count = 0;
        pages[i]->head = (struct head){0};
        values[i] = (struct db_value){DB_INTEGER, .integer = pages[i]->after};
        heads[i] = head_sequence(pages[i]->entity);
        buf_printf(&sql, "(SELECT seq, %zu, 0, 0, 0" WAITING LIMIT ") UNION ALL ", i,
                   pages[i]->entity->config->name);
    }
    buf_printf(&sql,
               "(SELECT " HEAD_COLUMNS " FROM " CHANGES_TABLE BY_KEY " WHERE seq IN (%" PRId64,
               heads[0]);
    add_list(&sql, heads + 1, count - 1);
    buf_add(&sql, SPAN(")) UNION ALL (SELECT NULL, 0, 0, 0, 0 FROM DUAL WHERE " PRIMACY_IS_READ_ONLY
                       ")"));
    struct polling polling = {pages, .count = count};
    bool done = run(db, &sql,
                    &(struct db_statement){NULL, values, count, take_polled, &polling,
                                           .reads_uncommitted = true});
    return done && (!polling.is_read_only || db_fail(db, DB_READ_ONLY, "the server is read-only"));
}

struct keeping {
    struct pending *page;
    struct texts *ids;
};

static void take_committed(const struct span *cells, void *argument)
{
    struct keeping *keeping = argument;
    struct pending *page = keeping->page;
    int64_t sequence = number_of(cells[0], 0);
    if (sequence < 0) {
        page->head = head_of(cells);
    } else if (!cells[1].data) {
        page->sequences[page->count++] = sequence;
        if (keeping->ids && !record_read(page->entity, cells + 5, keeping->ids))
            return; /* the record will be a gap for its readers, so a flush follows */
    }
}

bool changes_keep_committed(struct db *db, struct pending *page, struct texts *ids)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "SELECT " HEAD_COLUMNS "%s FROM " CHANGES_TABLE BY_KEY " WHERE seq IN (%" PRId64,
               ids ? ", " RECORD_COLUMNS : "", head_sequence(page->entity));
    add_list(&sql, page->sequences, page->count);
    buf_add(&sql, SPAN(") ORDER BY seq"));
    page->count = 0;
    page->head = (struct head){0};
    return run(
        db, &sql,
        &(struct db_statement){.on_row = take_committed, .argument = &(struct keeping){page, ids}});
}

bool changes_read_head(struct db *db, const struct entity *entity, struct head *head)
{
    struct pending page = {.entity = entity};
    bool done = changes_keep_committed(db, &page, NULL);
    *head = page.head;
    return done;
}

static void take_tags(const struct span *cells, void *tags)
{
    if (cells[0].data)
        buf_add(tags, cells[0]);
}

bool changes_read_tags(struct db *db, const struct entity *entity, struct buf *tags)
{
    struct buf sql = {0};
    buf_printf(&sql, "SELECT old_key FROM " CHANGES_TABLE " WHERE seq = %" PRId64,
               head_sequence(entity));
    return run(db, &sql, &(struct db_statement){.on_row = take_tags, .argument = tags}) ||
           changes_are_out_of_reach(db) || db_fault(db) == DB_ALTERED;
}

/*
 * This is one statement, so that a keeper which is stopped or cut off holds no lock. The test of
 * the head's nonce makes it a compare-and-swap: of two keepers, only one matches.
 */
bool changes_stamp(struct db *db, struct pending *page, bool *is_stamped)
{
    struct position from = page->head.position;
    struct position to = {from.number + (int64_t)page->count, new_nonce()};
    struct buf list = {0};
    struct buf sql = {0};
    add_list(&list, page->sequences, page->count);
    buf_printf(&sql,
               "UPDATE " CHANGES_TABLE " h" BY_KEY " STRAIGHT_JOIN " CHANGES_TABLE " c" BY_KEY
               " SET h.position = %" PRId64 ", h.nonce = %" PRId64 ", c.position = %" PRId64
               " + FIELD(c.seq%s), c.nonce = %" PRId64 ", c.prior_nonce = IF(c.seq = %" PRId64
               ", %" PRId64 ", %" PRId64 ") WHERE h.seq = %" PRId64 " AND h.nonce = %" PRId64
               " AND c.seq IN (%s)",
               to.number, to.nonce, from.number, buf_text(&list), to.nonce, page->sequences[0],
               from.nonce, to.nonce, head_sequence(page->entity), from.nonce, buf_text(&list) + 1);
    buf_free(&list);
    struct db_statement statement = {0};
    bool done = run(db, &sql, &statement);
    *is_stamped = done && statement.matched;
    if (*is_stamped)
        page->head.position = to;
    return done;
}

bool changes_delete(struct db *db, const struct pending *page)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "DELETE " CHANGES_TABLE " FROM " CHANGES_TABLE BY_KEY " WHERE seq IN (%" PRId64,
               page->sequences[0]);
    add_list(&sql, page->sequences + 1, page->count - 1);
    buf_add(&sql, SPAN(")"));
    return run(db, &sql, &(struct db_statement){0});
}

static void take_any(UNUSED const struct span *cells, void *found)
{
    *(bool *)found = true;
}

bool changes_exceed(struct db *db, const struct entity *entity, size_t count, bool *do_exceed)
{
    struct buf sql = {0};
    buf_printf(&sql, "SELECT seq" WAITING " LIMIT 1 OFFSET %zu", entity->config->name, count);
    *do_exceed = false;
    return run(db, &sql,
               &(struct db_statement){NULL, &(struct db_value){DB_INTEGER, .integer = 0}, 1,
                                      take_any, do_exceed, .reads_uncommitted = true});
}

bool changes_leave_gap(struct db *db, const struct entity *entity, int64_t at_least)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "UPDATE " CHANGES_TABLE " SET position = GREATEST(position, %" PRId64
               ") + 1, nonce = %" PRId64 " WHERE seq = %" PRId64,
               at_least, new_nonce(), head_sequence(entity));
    return run(db, &sql, &(struct db_statement){0});
}

bool changes_note_triggers(struct db *db, const struct entity *entity, int64_t triggers_for,
                           int64_t triggers_hash)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "UPDATE " CHANGES_TABLE " SET position = position + 1, nonce = %" PRId64
               ", triggers_for = %" PRId64 ", triggers_hash = %" PRId64 " WHERE seq = %" PRId64
               " AND NOT (triggers_for <> 0 AND triggers_hash <=> %" PRId64 ")",
               new_nonce(), triggers_for, triggers_hash, head_sequence(entity), triggers_hash);
    return run(db, &sql, &(struct db_statement){0});
}

/*
 * A head's `entity` column is empty, so that no query for records finds the head. The entity's name
 * is in new_key, and the tags are in old_key.
 */
void changes_add_head(struct buf *sql, const struct entity *entity, const char *triggers_for,
                      const char *tags, bool replaces)
{
    int64_t nonce = new_nonce();
    buf_printf(sql,
               "INSERT%s INTO " CHANGES_TABLE
               " (seq, entity, new_key, changed_at, position, nonce, triggers_for, old_key)\n"
               "  VALUES (%" PRId64 ", '', '%s', UTC_TIMESTAMP(3), 0, %" PRId64 ", %s, '%s')",
               replaces ? "" : " IGNORE", head_sequence(entity), entity->config->name, nonce,
               triggers_for, tags);
    if (replaces)
        buf_printf(sql,
                   "\n  ON DUPLICATE KEY UPDATE position = position + 1, nonce = %" PRId64
                   ", triggers_for = %s, old_key = '%s'",
                   nonce, triggers_for, tags);
}

struct others {
    const struct entities *entities;
    struct buf *names;
};

static void take_other(const struct span *cells, void *argument)
{
    struct others *others = argument;
    const struct entity *own = entities_find(others->entities, cells[0]);
    if (cells[0].data && (!own || entity_is_list(own)))
        buf_printf(others->names, "%.*s%c", SPAN_FORMAT(cells[0]), 0);
}

bool changes_list_others(struct db *db, const struct entities *entities, struct buf *names)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "SELECT new_key FROM " CHANGES_TABLE BY_KEY
               " WHERE seq <= %d AND triggers_for <> " CHANGES_REMOVED " ORDER BY new_key",
               HIGHEST_HEAD);
    return run(db, &sql,
               &(struct db_statement){.on_row = take_other,
                                      .argument = &(struct others){entities, names}});
}

struct reading {
    const struct entity *entity;
    struct records *records;
    bool has_gap;
};

static void take_record(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    struct records *records = reading->records;
    struct position position = {number_of(cells[0], 0), number_of(cells[1], 0)};
    reading->has_gap |= !position_equals(
        (struct position){position.number - 1, number_of(cells[2], 0)}, records->to);
    records->to = position;
    reading->has_gap |= !record_read(reading->entity, cells + 3, &records->ids);
}

/* Selects `columns` of a page of the records above `first` and up to `last`. */
static bool select_records(struct db *db, const struct entity *entity, const char *columns,
                           int64_t first, int64_t last, struct db_statement statement)
{
    struct db_value values[] = {{DB_TEXT, .text = span_of(entity->source->config->name)},
                                {DB_INTEGER, .integer = first},
                                {DB_INTEGER, .integer = last}};
    struct buf sql = {0};
    buf_printf(&sql,
               "SELECT %s FROM " CHANGES_TABLE " FORCE INDEX (by_position) "
               "WHERE entity = ? AND position > ? AND position <= ? ORDER BY position" LIMIT,
               columns);
    statement.values = values;
    statement.value_count = COUNT_OF(values);
    statement.reads_uncommitted = true;
    return run(db, &sql, &statement);
}

bool changes_read(struct db *db, const struct entity *entity, struct position head,
                  struct records *records)
{
    int64_t last = MIN(head.number, records->from.number + CHANGES_PAGE);
    records->to = records->from;
    struct reading reading = {entity, records, false};
    texts_free(&records->ids);
    if (!select_records(db, entity, "position, nonce, prior_nonce, " RECORD_COLUMNS,
                        records->from.number, last,
                        (struct db_statement){.on_row = take_record, .argument = &reading}))
        return false;
    reading.has_gap |=
        records->to.number != last || (last == head.number && records->to.nonce != head.nonce);
    records->gap = reading.has_gap ? "the log has a gap after its checkpoint" : NULL;
    texts_keep_distinct(&records->ids);
    return true;
}

static void take_old(const struct span *cells, void *argument)
{
    struct pending *page = argument;
    page->sequences[page->count++] = number_of(cells[0], 0);
    page->head.position.number = number_of(cells[1], 0);
}

bool changes_prune(struct db *db, const struct entity *entity, int64_t *pruned, int64_t last)
{
    struct pending page = {0};
    if (!select_records(db, entity, "seq, position", *pruned, last,
                        (struct db_statement){.on_row = take_old, .argument = &page}) ||
        (page.count && !changes_delete(db, &page)))
        return false;
    *pruned = page.count == CHANGES_PAGE ? page.head.position.number : last;
    return true;
}
