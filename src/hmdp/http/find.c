#include "hmdp/http/find.h"

#include "base/json.h"
#include "db/match.h"
#include "entity/row.h"
#include "hmdp/http/name.h"

#include <math.h>

#define NAME_PAGE 10

/* Radii, in metres. The Earth's is that of Redis's GEO commands, which hm-dianping uses. */
#define EARTH_RADIUS 6372797.560856
#define FIRST_RADIUS 312.5
#define LAST_RADIUS 5000

static const char *const order_columns[] = {[ORDER_COMMENTS] = "comments", [ORDER_SCORE] = "score"};

struct page {
    const struct table *table;
    int size;
    bool has_distance; /* the first cell of each row is the distance */
    struct buf *out;
    size_t count;
    bool is_spoiled;
};

const char *find_unpublished_column(const struct table *table, const struct search *search)
{
    const char *needed[] = {search->kind == SEARCH_BY_TYPE ? "type_id" : NULL,
                            search->kind == SEARCH_BY_NAME ? "name" : NULL,
                            search->is_near ? "x" : NULL, search->is_near ? "y" : NULL,
                            order_columns[search->order]};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (needed[i] && !table_published(table, needed[i]))
            return needed[i];
    return NULL;
}

static void take_row(const struct span *cells, void *argument)
{
    struct page *page = argument;
    page->count++;
    page->is_spoiled |=
        row_encode(page->table, cells + page->has_distance, page->out) != ROW_ENCODED;
    if (page->has_distance && !page->is_spoiled) {
        page->out->length--; /* removes the row's closing brace */
        json_add(page->out, JSON_NAME("distance"), cells[0]);
        json_close(page->out, "}");
    }
}

static bool fetch(struct db *db, struct page *page, struct buf *sql, const struct db_value *values,
                  size_t value_count)
{
    page->count = 0;
    buf_clear(page->out);
    json_open(page->out, JSON_UNNAMED, "[");
    bool done = db_execute(db, &(struct db_statement){buf_text(sql), values, value_count, take_row,
                                                      page, .zone = page->table->zone});
    json_add_integer(page->out, JSON_UNNAMED, (int64_t)page->count);
    json_close(page->out, "]");
    buf_free(sql);
    return done && (!page->is_spoiled ||
                    db_fail(db, DB_ALTERED, "a row is too large, or a column has changed type"));
}

static void start_select(struct buf *sql, const char *first, const struct table *table)
{
    buf_printf(sql, "SELECT %s", first);
    select_add_columns(sql, table);
    buf_printf(sql, " FROM %s ", table->sql_name);
}

static void add_order(struct buf *sql, const struct search *search, const struct table *table,
                      const char *before_key)
{
    buf_add(sql, SPAN(" ORDER BY "));
    if (search->order != ORDER_NATURAL)
        buf_printf(sql, "%s DESC, ", order_columns[search->order]);
    buf_add(sql, span_of(before_key));
    table_add_key(sql, table);
}

static bool find_by_name(struct db *db, struct page *page, const struct search *search)
{
    struct match match = {0};
    struct buf patterns = {0};
    start_select(&match.sql, "", page->table);
    buf_add(&match.sql, SPAN("WHERE "));
    name_add_match(&match, table_published(page->table, "name"), search->name, &patterns);
    match_add_where(&match.sql, page->table);
    add_order(&match.sql, search, page->table, "");
    buf_printf(&match.sql, " LIMIT ?, %d", page->size);
    match_bind(&match, (struct db_value){DB_INTEGER, .integer = (search->page - 1) * page->size});
    bool done = fetch(db, page, &match.sql, (const struct db_value *)match.values.data,
                      match.values.length / sizeof(struct db_value));
    buf_free(&match.values);
    buf_free(&patterns);
    /* If the column's character set cannot hold the text, no name matches: the page is empty. */
    return done || db_fault(db) == DB_FOREIGN_TEXT;
}

/* Finds a page within `radius`. The inner SELECT can run on the index (type_id, y, x) alone. */
static bool find_within(struct db *db, struct page *page, const struct search *search,
                        double radius)
{
    double height = radius / EARTH_RADIUS * 180 / M_PI;
    double width = height / cos(MIN(fabs(search->y) + height, 90) * M_PI / 180);
    if (fabs(search->x) + width > 180)
        width = 360;
#define REAL(value) ((struct db_value){DB_REAL, .real = (value)})
    struct db_value values[] = {REAL(2 * EARTH_RADIUS),
                                REAL(search->y),
                                REAL(search->y),
                                REAL(search->x),
                                {DB_INTEGER, .integer = search->type},
                                REAL(search->y - height),
                                REAL(search->y + height),
                                REAL(search->x - width),
                                REAL(search->x + width),
                                REAL(radius),
                                {DB_INTEGER, .integer = (search->page - 1) * page->size}};

    const struct table *table = page->table;
    struct buf sql = {0};
    start_select(&sql, "ROUND(near_distance, 4), ", table);
    buf_add(&sql, SPAN("JOIN (SELECT "));
    table_add_key(&sql, table);
    buf_printf(
        &sql,
        ", ? * ASIN(SQRT(POW(SIN(RADIANS(y - ?) / 2), 2) + "
        "COS(RADIANS(y)) * COS(RADIANS(?)) * POW(SIN(RADIANS(x - ?) / 2), 2))) near_distance "
        "FROM %s WHERE type_id = ? AND y BETWEEN ? AND ? AND x BETWEEN ? AND ?",
        table->sql_name);
    match_add_where(&sql, table);
    buf_add(&sql, SPAN(" HAVING near_distance <= ?"));
    add_order(&sql, search, table, "near_distance, ");
    buf_printf(&sql, " LIMIT ?, %d) near USING (", page->size);
    table_add_key(&sql, table);
    buf_add(&sql, SPAN(")"));
    add_order(&sql, search, table, "near_distance, ");
    return fetch(db, page, &sql, values, COUNT_OF(values));
}

/* Finds a page of the nearest shops. The circle starts small, which is quick in a dense town. */
static bool find_near(struct db *db, struct page *page, const struct search *search)
{
    double radius = search->order == ORDER_NATURAL ? FIRST_RADIUS : LAST_RADIUS;
    page->has_distance = true;
    while (find_within(db, page, search, radius)) {
        if (page->count == (size_t)page->size || radius >= LAST_RADIUS)
            return true;
        radius *= 4;
    }
    return false;
}

bool find_shops(struct db *db, const struct table *shops, struct span question,
                struct selected *list)
{
    const struct search *search = (const void *)question.data;
    int size = search->kind == SEARCH_BY_NAME ? NAME_PAGE : (int)shops->config->page_size;
    struct page page = {shops, size, .out = list->row};
    bool done = (search->kind == SEARCH_BY_NAME ? find_by_name : find_near)(db, &page, search);
    list->found = page.count ? SELECTED_ROW : SELECTED_NONE;
    return done;
}
