#include "feed/triggers/changes.h"

#include "feed/triggers/record.h"

#include <sodium.h>

#define TEXT_OF(number) #number
#define LIMIT_OF(number) " LIMIT " TEXT_OF(number)
#define LIMIT LIMIT_OF(CHANGES_PAGE)

#define IN_ORDER " FROM " CHANGES_TABLE " FORCE INDEX (in_order) WHERE "

/* With `position` in an ORDER BY, MySQL and MariaDB would both sort every unstamped row. */
#define WAITING IN_ORDER "position IS NULL"

/* Without this hint, a statement on a list of rows might scan the table, and block inserts. */
#define BY_KEY " FORCE INDEX (PRIMARY)"

/* The first column of a poll says what each row is. */
enum {
    ROW_LAPSE = 'l',
    ROW_CHANGE = 'c',
    ROW_HEAD = 'h',
    ROW_READ_ONLY = 'r'
};
#define HEAD                                                                                       \
    "SELECT 'h', position, nonce, asked, NULL, NULL FROM " HEADS_TABLE " WHERE " SCHEMA_IS_HEAD

static int64_t new_nonce(void)
{
    uint64_t random = 0;
    randombytes_buf(&random, sizeof random);
    return (int64_t)(random >> 1 | 1);
}

static void add_sequences(struct buf *sql, const struct pending *page)
{
    for (size_t i = 0; i < page->count; i++) {
        buf_add(sql, i ? SPAN(",") : SPAN(""));
        buf_add_integer(sql, page->sequences[i]);
    }
}

static void add_name(struct buf *sql, const char *before, const struct name *name)
{
    buf_printf(sql, "%s x'", before);
    buf_add_hex(sql, changes_name(name));
    buf_add(sql, SPAN("'"));
}

/* Runs and frees `sql`. */
static bool run(struct db *db, struct buf *sql, struct db_statement *statement)
{
    statement->sql = buf_text(sql);
    bool done = db_query(db, statement);
    buf_free(sql);
    return done;
}

bool changes_try_privileges(struct db *db)
{
    return db_run(db, "UPDATE " CHANGES_TABLE " SET nonce = position WHERE FALSE") &&
           db_run(db, "INSERT INTO " CHANGES_TABLE " (entity) SELECT '' FROM DUAL WHERE FALSE") &&
           db_run(db, "DELETE FROM " CHANGES_TABLE " WHERE FALSE") &&
           db_run(db, "UPDATE " HEADS_TABLE " SET nonce = position WHERE FALSE") &&
           db_run(db, "DELETE FROM " HEADS_TABLE " WHERE FALSE");
}

/* An entity's name needs no quoting; see config_check_name. */
bool changes_record(struct db *db, const struct entity *entity, const char *const *ids,
                    size_t count)
{
    const char *name = entity->config->name;
    struct buf sql = {0};
    buf_add(&sql, SPAN("INSERT INTO " CHANGES_TABLE " (entity, body) VALUES "));
    for (size_t i = 0; i < count; i++)
        buf_printf(&sql, "%s('%s', ' #%s')", i ? ", " : "", name, ids[i]);
    if (!count)
        buf_printf(&sql, "('%s', NULL)", name);
    return run(db, &sql, &(struct db_statement){0});
}

void changes_add_flushes(struct buf *sql, const struct texts *names)
{
    buf_add(sql, SPAN("INSERT INTO " CHANGES_TABLE " (entity) VALUES "));
    for (size_t i = 0; i < names->count; i++)
        buf_printf(sql, "%s('%s')", i ? ", " : "", names->items[i]);
}

bool changes_record_flushes(struct db *db, const struct texts *names)
{
    struct buf sql = {0};
    changes_add_flushes(&sql, names);
    return run(db, &sql, &(struct db_statement){0});
}

/*
 * The log starts at the time in microseconds. That is above any position that the table may hold
 * from an old format or a lost head, so those rows are never read, and are pruned. The count of
 * questions starts there too, above any old answer.
 */
void changes_add_head(struct buf *sql)
{
    buf_printf(sql,
               "INSERT IGNORE INTO " HEADS_TABLE " (name, position, asked, nonce)\n"
               "  VALUES ('', UNIX_TIMESTAMP() * 1000000, UNIX_TIMESTAMP() * 1000000, %" PRId64 ")",
               new_nonce());
}

static struct head head_of(const struct span *cells)
{
    return (struct head){
        true, {schema_number(cells[1]), schema_number(cells[2])}, schema_number(cells[3])};
}

struct polling {
    struct pending *page;
    bool is_read_only;
};

static void take_polled(const struct span *cells, void *argument)
{
    struct polling *polling = argument;
    struct pending *page = polling->page;
    page->has_lapses |= *cells[0].data == ROW_LAPSE;
    polling->is_read_only |= *cells[0].data == ROW_READ_ONLY;
    if (*cells[0].data == ROW_HEAD) {
        page->head = head_of(cells);
    } else if (*cells[0].data == ROW_CHANGE) {
        page->sequences[page->count++] = schema_number(cells[1]);
        page->last.length = MIN(cells[4].length, sizeof page->last.bytes);
        memcpy(page->last.bytes, cells[4].data, page->last.length);
    }
}

/*
 * The order of the parts matters if another keeper works meanwhile. A lapse is deleted after its
 * record is inserted, so the poll sees one of the two. A row is stamped after the head has moved,
 * so the poll either still sees the row as unstamped, or sees the new head. The head is found by a
 * range, since the server would read a row that it finds by equality before all else.
 *
 * It frees `rows`, the end of the query for the rows.
 */
static bool poll(struct db *db, struct buf *rows, struct pending *page)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "(SELECT 'l', 0, 0, 0, NULL, NULL FROM " HEADS_TABLE " WHERE " SCHEMA_IS_LAPSE
               " LIMIT 1) UNION ALL (SELECT 'c', seq, 0, 0, entity, NULL" WAITING "%s" LIMIT
               ") UNION ALL (" HEAD
               ") UNION ALL (SELECT 'r', 0, 0, 0, NULL, NULL FROM DUAL WHERE " PRIMACY_IS_READ_ONLY
               ")",
               buf_text(rows));
    buf_free(rows);
    page->count = 0;
    page->has_lapses = false;
    page->head = (struct head){0};
    struct polling polling = {.page = page};
    return run(db, &sql,
               &(struct db_statement){
                   .on_row = take_polled, .argument = &polling, .reads_uncommitted = true}) &&
           (!polling.is_read_only || db_fail(db, DB_READ_ONLY, "the server is read-only"));
}

bool changes_poll_all(struct db *db, const struct name *after, const struct name *skipped,
                      size_t count, struct pending *page)
{
    struct buf rows = {0};
    if (after)
        add_name(&rows, " AND entity >", after);
    for (size_t i = 0; i < count; i++)
        add_name(&rows, " AND entity <>", &skipped[i]);
    buf_add(&rows, SPAN(" ORDER BY entity, seq"));
    return poll(db, &rows, page);
}

bool changes_poll_one(struct db *db, const struct name *name, int64_t after, struct pending *page)
{
    struct buf rows = {0};
    add_name(&rows, " AND entity =", name);
    buf_printf(&rows, " AND seq > %" PRId64 " ORDER BY seq", after);
    return poll(db, &rows, page);
}

/* Adds what one row invalidates. Rows come in runs of one name, so `*last` saves searches. */
static void invalidate(const struct entities *entities, const struct entity **last,
                       struct span name, struct span body, struct invalidations *out)
{
    if (!*last || !span_equals(name, span_of((*last)->config->name)))
        *last = entities_find(entities, name);
    if (*last)
        record_invalidate(body, *last, out);
}

struct keeping {
    struct pending *page;
    const struct entities *entities;
    struct invalidations *out;
    const struct entity *last;
};

static void take_committed(const struct span *cells, void *argument)
{
    struct keeping *keeping = argument;
    struct pending *page = keeping->page;
    if (*cells[0].data == ROW_HEAD) {
        page->head = head_of(cells);
        return;
    }
    page->sequences[page->count++] = schema_number(cells[1]);
    if (!keeping->entities)
        return;
    struct invalidations one = {0};
    invalidate(keeping->entities, &keeping->last, cells[4], cells[5], &one);
    for (size_t i = 0; i < one.count; i++)
        for (const char *id = NULL; (id = invalidations_next_id(&one.items[i], id));)
            invalidations_add_id(keeping->out, invalidations_of(keeping->out, one.items[i].entity),
                                 span_of(id));
    invalidations_free(&one);
}

bool changes_keep_committed(struct db *db, struct pending *page, const struct entities *entities,
                            struct invalidations *out)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN(HEAD));
    if (page->count) {
        buf_printf(&sql,
                   " UNION ALL SELECT 'c', seq, 0, 0, %s FROM " CHANGES_TABLE BY_KEY
                   " WHERE position <=> NULL AND seq IN (",
                   entities ? "entity, body" : "NULL, NULL");
        add_sequences(&sql, page);
        buf_add(&sql, SPAN(")"));
    }
    page->count = 0;
    page->head = (struct head){0};
    return run(db, &sql,
               &(struct db_statement){.on_row = take_committed,
                                      .argument = &(struct keeping){page, entities, out, NULL}});
}

static void take_head(const struct span *cells, void *head)
{
    *(struct head *)head = head_of(cells);
}

bool changes_read_head(struct db *db, struct head *head)
{
    *head = (struct head){0};
    return db_query(db, &(struct db_statement){HEAD " AND NOT EXISTS (SELECT 1 FROM " CHANGES_TABLE
                                                    " WHERE FALSE)",
                                               .on_row = take_head, .argument = head});
}

/*
 * This is one statement, so that a keeper which is stopped or cut off holds no lock. The test of
 * the head's nonce makes it a compare-and-swap: of two keepers, only one matches.
 *
 * On MariaDB it waits for no lock. Without autocommit, LOCK TABLES has InnoDB lock the two tables
 * in the other order, and the application would be the victim of the deadlock.
 */
bool changes_stamp(struct db *db, struct pending *page, bool collapses, bool *is_stamped)
{
    struct position from = page->head.position;
    struct position to = {from.number + (collapses ? 1 : (int64_t)page->count), new_nonce()};
    int64_t first = page->sequences[0];
    struct buf list = {0};
    struct buf sql = {0};
    add_sequences(&list, page);
    if (db_is_mariadb(db))
        buf_add(&sql, SPAN("SET STATEMENT innodb_lock_wait_timeout = 0 FOR "));
    buf_printf(&sql,
               "UPDATE " HEADS_TABLE " h STRAIGHT_JOIN " CHANGES_TABLE " c" BY_KEY
               " SET h.position = %" PRId64 ", h.nonce = %" PRId64 ", c.nonce = %" PRId64
               ", c.prior_nonce = IF(c.seq = %" PRId64 ", %" PRId64 ", %" PRId64 "), ",
               to.number, to.nonce, to.nonce, first, from.nonce, to.nonce);
    if (collapses)
        buf_printf(&sql, "c.body = NULL, c.position = IF(c.seq = %" PRId64 ", %" PRId64 ", -c.seq)",
                   first, to.number);
    else
        buf_printf(&sql, "c.position = %" PRId64 " + FIELD(c.seq, %s)", from.number,
                   buf_text(&list));
    buf_printf(&sql, " WHERE h.name = '' AND h.nonce = %" PRId64 " AND c.seq IN (%s)", from.nonce,
               buf_text(&list));
    buf_free(&list);
    struct db_statement statement = {0};
    bool done = run(db, &sql, &statement);
    *is_stamped = done && statement.matched;
    if (*is_stamped)
        page->head.position = to;
    return done;
}

static void take_any(UNUSED const struct span *cells, void *found)
{
    *(bool *)found = true;
}

bool changes_exceed(struct db *db, const struct name *name, size_t count, bool *do_exceed)
{
    struct buf sql = {0};
    add_name(&sql, "SELECT seq" WAITING " AND entity =", name);
    buf_printf(&sql, " LIMIT 1 OFFSET %zu", count);
    *do_exceed = false;
    return run(db, &sql,
               &(struct db_statement){
                   .on_row = take_any, .argument = do_exceed, .reads_uncommitted = true});
}

struct reading {
    const struct entities *entities;
    struct page *page;
    bool has_gap;
    const struct entity *last;
};

static void take_record(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    struct page *page = reading->page;
    struct position position = {schema_number(cells[0]), schema_number(cells[1])};
    reading->has_gap |=
        !position_equals((struct position){position.number - 1, schema_number(cells[2])}, page->to);
    page->to = position;
    invalidate(reading->entities, &reading->last, cells[3], cells[4], &page->invalidations);
}

/* The query for `columns` of a page of the rows between two positions. */
#define RANGE(columns)                                                                             \
    "SELECT " columns IN_ORDER "position > ? AND position <= ? ORDER BY position" LIMIT

static bool select_range(struct db *db, int64_t after, int64_t last, struct db_statement statement)
{
    struct db_value values[] = {{DB_INTEGER, .integer = after}, {DB_INTEGER, .integer = last}};
    statement.values = values;
    statement.value_count = COUNT_OF(values);
    statement.reads_uncommitted = true;
    return db_execute(db, &statement);
}

bool changes_read(struct db *db, const struct entities *entities, struct position head,
                  struct page *page, bool *has_gap)
{
    int64_t last = MIN(head.number, page->from.number + CHANGES_PAGE);
    struct reading reading = {entities, .page = page};
    page->to = page->from;
    bool done =
        select_range(db, page->from.number, last,
                     (struct db_statement){RANGE("position, nonce, prior_nonce, entity, body"),
                                           .on_row = take_record, .argument = &reading});
    *has_gap = reading.has_gap || page->to.number != last ||
               (last == head.number && page->to.nonce != head.nonce);
    return done;
}

static void take_old(const struct span *cells, void *argument)
{
    struct pending *page = argument;
    page->sequences[page->count++] = schema_number(cells[0]);
    page->head.position.number = schema_number(cells[1]);
}

/* It deletes by key. A range would lock the end of the unstamped rows, where triggers insert. */
bool changes_prune(struct db *db, int64_t *pruned, int64_t last)
{
    struct pending page = {0};
    if (!select_range(
            db, *pruned, last,
            (struct db_statement){RANGE("seq, position"), .on_row = take_old, .argument = &page}))
        return false;
    if (page.count) {
        struct buf sql = {0};
        buf_add(&sql,
                SPAN("DELETE " CHANGES_TABLE " FROM " CHANGES_TABLE BY_KEY " WHERE seq IN ("));
        add_sequences(&sql, &page);
        buf_add(&sql, SPAN(")"));
        if (!run(db, &sql, &(struct db_statement){0}))
            return false;
    }
    *pruned = page.count == CHANGES_PAGE ? page.head.position.number : last;
    return true;
}
