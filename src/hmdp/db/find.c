#include "hmdp/db/find.h"

#include "base/json.h"
#include "db/statement.h"
#include "entity/row.h"
#include "hmdp/db/name.h"

#include <math.h>

/* Radii, in metres. The Earth's is that of Redis's GEO commands, which hm-dianping uses. */
#define EARTH_RADIUS 6372797.560856
#define FIRST_RADIUS 312.5
#define LAST_RADIUS 5000

/* What an id asks for. */
struct search {
    const char *order; /* the column to sort by first, or NULL */
    int64_t page;
    char *name;
    struct db_value type;
    double x, y;
};

struct page {
    const struct table *table;
    int size;
    bool has_distance; /* the first cell of each row is the distance */
    struct buf *out;
    size_t count;
    bool is_spoiled;
};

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
    row_close_list(page->out, (struct rows){.count = page->count});
    buf_free(sql);
    return done && (!page->is_spoiled ||
                    db_fail(db, DB_ALTERED, "a row is too large, or a column has changed type"));
}

static void start_select(struct buf *sql, const char *first, const struct table *table)
{
    buf_printf(sql, "SELECT %s", first);
    statement_add_columns(sql, table);
    buf_printf(sql, " FROM %s ", table->sql_name);
}

static void add_order(struct buf *sql, const struct search *search, const struct table *table,
                      const char *before_key)
{
    buf_add(sql, SPAN(" ORDER BY "));
    if (search->order)
        buf_printf(sql, "%s DESC, ", search->order);
    buf_add(sql, span_of(before_key));
    table_add_key(sql, table);
}

static bool find_by_name(struct db *db, struct page *page, const struct search *search)
{
    struct match match = {0};
    struct buf patterns = {0};
    const struct column *name = table_published(page->table, "name");
    if (!name)
        return db_fail(db, DB_OTHER, "the column name is not published");
    start_select(&match.sql, "", page->table);
    buf_add(&match.sql, SPAN("WHERE "));
    name_add_match(&match, name, search->name, &patterns);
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
                                search->type,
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
    double radius = search->order ? LAST_RADIUS : FIRST_RADIUS;
    page->has_distance = true;
    while (find_within(db, page, search, radius)) {
        if (page->count == (size_t)page->size || radius >= LAST_RADIUS)
            return true;
        radius *= 4;
    }
    return false;
}

static double read_degrees(struct span text)
{
    char *copy = span_copy(text);
    double degrees = strtod(copy, NULL);
    free(copy);
    return degrees;
}

bool find_shops(struct db *db, const struct table *shops, const struct arguments *arguments,
                struct selected *list)
{
    const struct span *values = arguments->values;
    struct page page = {shops, (int)arguments->size, .out = list->row};
    struct search search = {arguments->sort ? shops->config->sorts.items[arguments->sort - 1].name
                                            : NULL,
                            .page = (int64_t)arguments->current};
    list->found = SELECTED_ROW;
    if (shops->by.count) {
        bool is_number = shops->by.columns[0]->kind == COLUMN_INTEGER;
        search.type =
            is_number ? match_integer(values[0]) : (struct db_value){DB_TEXT, .text = values[0]};
        search.x = read_degrees(values[1]);
        search.y = read_degrees(values[2]);
        return find_near(db, &page, &search);
    }
    search.name = span_copy(values[0]);
    bool done = find_by_name(db, &page, &search);
    free(search.name);
    return done;
}
