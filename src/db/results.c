#include "db/results.h"

#include "base/clock.h"
#include "base/json.h"
#include "db/statement.h"
#include "entity/datetime.h"
#include "entity/row.h"
#include "hmdp/db/find.h"
#include "shm/counters.h"

/* Lists per statement. Each list has its own SELECT, and MySQL opens the table for each. */
#define LISTS_AT_ONCE 32

/* Every time zone changes its offset on a multiple of this. */
#define ZONE_STEP (15 * MINUTE)

struct page {
    struct selected *selected;
    struct question question;
    struct rows rows;
};

/* The pages of one statement. */
struct reading {
    const struct table *table;
    struct page *pages;
    size_t count;
    size_t bytes;
    bool is_altered;
    /* The rest is for a [query]. */
    struct span *cells; /* scratch space for a row */
    size_t seen;
    struct buf last_key;
    bool repeats_key;
};

/* An entity's row in another spelling is stored as any of its rows is, and not in an array. */
static bool is_array(const struct table *table)
{
    return table->config->kind != KIND_ENTITY;
}

static void add_row(struct reading *reading, struct page *page, const struct span *cells)
{
    struct selected *into = page->selected;
    size_t before = into->row->length;
    if (into->found == SELECTED_NONE) {
        into->found = reading->bytes < SELECT_MAX_BYTES ? SELECTED_ROW : SELECTED_LEFT_OUT;
        buf_add(into->row, is_array(reading->table) ? SPAN("[") : SPAN(""));
    }
    page->rows.has_more = page->rows.count == page->question.arguments.size;
    if (into->found != SELECTED_ROW || page->rows.has_more)
        return;
    enum row_result result = row_encode(reading->table, cells, into->row);
    page->rows.count++;
    reading->bytes += into->row->length - before;
    reading->is_altered |= result == ROW_MISDESCRIBED;
    if (result != ROW_ENCODED || into->row->length > ROW_MAX_BYTES)
        into->found = SELECTED_TOO_LARGE;
}

/* Returns false for a row that was selected only to be compared with its neighbour. */
static bool compare_key(struct reading *reading)
{
    reading->repeats_key |=
        reading->seen && span_equals(reading->cells[0], buf_span(&reading->last_key));
    buf_clear(&reading->last_key);
    buf_add(&reading->last_key, reading->cells[0].data ? reading->cells[0] : SPAN(""));
    return reading->seen++ ? config_has_pages(reading->table->config)
                           : reading->pages->question.arguments.current == 1;
}

static void take_row(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    uint64_t place = 0;
    if (reading->cells) {
        statement_find_cells(reading->table, cells, reading->cells);
        if (!reading->pages->question.trusts_key || compare_key(reading))
            add_row(reading, reading->pages, reading->cells);
    } else if (span_to_unsigned(cells[0], reading->count - 1, &place)) {
        add_row(reading, &reading->pages[place], cells + 1);
    }
}

/* For a [query], whose statement has one page. */
static void restart_page(void *argument)
{
    struct reading *reading = argument;
    struct page *page = reading->pages;
    reading->bytes -= MIN(reading->bytes, page->selected->row->length);
    reading->seen = reading->repeats_key = false;
    buf_clear(page->selected->row);
    page->selected->found = SELECTED_NONE;
    page->rows = (struct rows){0};
}

/*
 * Several lists share one UNION ALL. Both servers keep the order of the rows within each part. The
 * parts are padded to one of three counts, so that few statements are prepared.
 */
static bool select_pages(struct db *db, struct reading *reading)
{
    size_t width = reading->count == 1 ? 1 : reading->count <= 8 ? 8 : LISTS_AT_ONCE;
    struct match match = {.restart = restart_page};
    for (size_t i = 0; i < width; i++) {
        buf_add(&match.sql, i ? SPAN(") UNION ALL (") : width > 1 ? SPAN("(") : SPAN(""));
        statement_add_page(&match, reading->table,
                           &reading->pages[MIN(i, reading->count - 1)].question, i,
                           i >= reading->count);
    }
    buf_add(&match.sql, width > 1 ? SPAN(")") : SPAN(""));
    return match_execute(
               db, &match,
               &(struct db_statement){.on_row = take_row, reading, .zone = reading->table->zone}) &&
           (!reading->is_altered || db_fail(db, DB_ALTERED, "a column has changed type"));
}

/* A join can repeat a key. Only then does every column have to break ties. */
static bool select_query(struct db *db, struct reading *reading)
{
    struct question *question = &reading->pages->question;
    question->trusts_key = statement_starts_with_key(reading->table);
    restart_page(reading);
    bool done = select_pages(db, reading);
    if (done && reading->repeats_key) {
        question->trusts_key = false;
        restart_page(reading);
        done = select_pages(db, reading);
    }
    buf_free(&reading->last_key);
    if (done)
        return true;
    struct error error;
    failure(&error, "[query %s]: %s", reading->table->config->name, db_error(db));
    return db_fail(db, db_fault(db), error.text);
}

static void take_number(const struct span *cells, void *number)
{
    if (!span_to_id(cells[0], number))
        *(int64_t *)number = 0;
}

/* The last page tells the total by itself. */
static bool find_total(struct db *db, const struct table *table, struct page *page)
{
    const struct arguments *arguments = &page->question.arguments;
    int64_t total = (int64_t)((arguments->current - 1) * arguments->size + page->rows.count);
    bool done = true;
    if (page->rows.has_more || (total && !page->rows.count)) {
        struct match match = {0};
        statement_add_total(&match, table, &page->question);
        done = match_execute(
            db, &match, &(struct db_statement){.on_row = take_number, &total, .zone = table->zone});
    }
    page->rows.total = (size_t)total;
    return done;
}

static bool close_page(struct db *db, const struct table *table, struct page *page)
{
    struct selected *selected = page->selected;
    if (selected->found == SELECTED_NONE && config_has_pages(table->config)) {
        selected->found = SELECTED_ROW;
        json_open(selected->row, JSON_UNNAMED, "[");
    }
    if (selected->found != SELECTED_ROW || !is_array(table))
        return true;
    bool done = !table->config->total || find_total(db, table, page);
    row_close_list(selected->row, page->rows);
    return done;
}

/* MySQL gives a TIME today's date wherever the SQL needs a date. */
static bool uses_time_column(const struct table *table)
{
    for (size_t i = 0; i < table->input_count; i++)
        for (size_t n = 0; n < table->inputs[i]->column_count; n++)
            if (table->inputs[i]->columns[n].is_published &&
                table->inputs[i]->columns[n].kind == COLUMN_TIME)
                return true;
    return false;
}

/* Sets :now by MySQL's own clock and zone, and notes when that value ends by this machine's. */
static bool read_clock(struct db *db, const struct table *table, struct page *page)
{
    if (!table->config->sql.reads_clock && !uses_time_column(table))
        return true;
    int64_t asked_at = clock_wall();
    int64_t local = 0;
    if (!db_execute(db, &(struct db_statement){
                            "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', NOW(3)) DIV 1000",
                            .on_row = take_number, &local, .zone = table->zone}))
        return false;
    int64_t step = table->config->sql.reads_clock ? table->config->clock : DAY;
    struct buf now = {0};
    datetime_add_utc(&now, (local - local % step) / SECOND);
    memcpy(page->question.now, now.data, MIN(now.length, sizeof page->question.now - 1));
    page->selected->until = asked_at + MIN(step - local % step, ZONE_STEP - local % ZONE_STEP);
    buf_free(&now);
    return true;
}

static bool run(struct db *db, struct reading *reading)
{
    const struct table *table = reading->table;
    const struct entity_config *config = table->config;
    struct page *first = reading->pages;
    if (config_is_empty_query(config)) {
        add_row(reading, first, NULL);
        return close_page(db, table, first);
    }
    int64_t began = clock_micros();
    counter_add(config->is_search ? COUNT_LISTS : COUNT_LOADS, 1);
    bool done = config->is_search
                    ? find_shops(db, table, &first->question.arguments, first->selected)
                : reading->cells ? read_clock(db, table, first) && select_query(db, reading)
                                 : select_pages(db, reading);
    for (size_t i = 0; done && !config->is_search && i < reading->count; i++)
        done = close_page(db, table, &reading->pages[i]);
    counter_time(COUNT_LOAD_TIME, began);
    return done;
}

/* An id that is not valid, such as one from before an ALTER, has no result. */
bool results_select(struct db *db, const struct table *table, struct selected *const *results,
                    size_t count)
{
    bool is_query = table->config->kind == KIND_QUERY;
    size_t width = config_loads_alone(table->config) ? 1 : MIN(count, LISTS_AT_ONCE);
    struct reading reading = {table, NEW(struct page, width),
                              .cells = is_query ? NEW(struct span, table->column_count) : NULL};
    bool done = true;
    for (size_t at = 0; done && at < count;) {
        for (; at < count && reading.count < width; at++) {
            struct page *page = &reading.pages[reading.count];
            *page = (struct page){.selected = results[at]};
            if (arguments_of_id(&page->question.arguments, table, results[at]->id))
                reading.count++;
            else
                arguments_free(&page->question.arguments);
        }
        done = !reading.count || run(db, &reading);
        while (reading.count)
            arguments_free(&reading.pages[--reading.count].question.arguments);
    }
    free(reading.pages);
    free(reading.cells);
    return done;
}

bool results_try(struct db *db, const struct table *table)
{
    const struct entity_config *config = table->config;
    struct question question;
    statement_make_sample(&question, config);
    bool done = true;
    for (size_t sort = 0; done && !config_is_empty_query(config) && sort <= config->sorts.count;
         sort++) {
        struct match match = {0};
        question.arguments.sort = sort;
        statement_add_page(&match, table, &question, 0, true);
        done = match_execute(db, &match, &(struct db_statement){.zone = table->zone});
    }
    return done;
}
