#include "db/indexes.h"

#include "entity/column.h"

/* The columns of SHOW INDEX. */
#define NON_UNIQUE 1
#define PLACE 3
#define COLUMN 4
#define DIRECTION 5
#define PREFIX 7
#define TYPE 10

static void take_part(const struct span *cells, void *argument)
{
    struct indexes *indexes = argument;
    if (!indexes->count || span_equals(cells[PLACE], SPAN("1"))) {
        indexes->items =
            must_have(reallocarray(indexes->items, ++indexes->count, sizeof *indexes->items));
        indexes->items[indexes->count - 1] =
            (struct index){span_equals(cells[NON_UNIQUE], SPAN("0")),
                           .is_ordered = !span_equals(cells[TYPE], SPAN("FULLTEXT")) &&
                                         !span_equals(cells[TYPE], SPAN("SPATIAL"))};
    }
    struct index *index = &indexes->items[indexes->count - 1];
    uint64_t bit = UINT64_C(1) << MIN(index->columns.count, 63);
    index->descending |= span_equals(cells[DIRECTION], SPAN("D")) ? bit : 0;
    index->prefixes |= cells[PREFIX].data ? bit : 0;
    texts_add(&index->columns, cells[COLUMN].data ? cells[COLUMN] : SPAN(""));
}

bool indexes_read(struct db *db, const char *table, struct indexes *indexes)
{
    struct buf sql = {0};
    *indexes = (struct indexes){0};
    buf_add(&sql, SPAN("SHOW INDEX FROM "));
    column_quote(&sql, table);
    bool done = db_query(
        db, &(struct db_statement){buf_text(&sql), .on_row = take_part, .argument = indexes});
    buf_free(&sql);
    return done;
}

void indexes_free(struct indexes *indexes)
{
    for (size_t i = 0; i < indexes->count; i++)
        texts_free(&indexes->items[i].columns);
    free(indexes->items);
}

const struct index *indexes_find_unique(const struct indexes *indexes, const struct texts *names)
{
    for (const struct index *index = indexes->items; index < indexes->items + indexes->count;
         index++) {
        bool fits = index->is_unique;
        for (size_t i = 0; i < index->columns.count; i++)
            fits &= texts_place(names, index->columns.items[i]) > 0;
        if (fits)
            return index;
    }
    return NULL;
}
