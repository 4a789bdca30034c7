#include "feed/triggers/census.h"

#include "db/match.h"
#include "feed/triggers/lapses.h"
#include "feed/triggers/schema.h"
#include "feed/triggers/trigger.h"

/* A row that concerns every source, and one that concerns every source with a parent. */
#define FOR_ALL "*"
#define FOR_CHILDREN "^"

/* create_time counts seconds, so it hides a second ALTER. While it is recent, it keeps changing. */
#define CREATE_TIME                                                                                \
    "IF(ABS(UNIX_TIMESTAMP(create_time) - UNIX_TIMESTAMP()) <= 2, NOW(6), "                        \
    "UNIX_TIMESTAMP(create_time))"

struct census {
    struct feed *feed;
    struct texts parents;
    /* A query for rows of a name and a checksum, and one for their sum. Empty when out of date. */
    struct buf rows, sum;
    int64_t last_sum;
    bool has_parents[CONFIG_MAX_ENTITIES];
    int64_t sums[CONFIG_MAX_ENTITIES];
};

struct census *census_new(struct feed *feed)
{
    struct census *census = NEW(struct census, 1);
    census->feed = feed;
    return census;
}

void census_free(struct census *census)
{
    texts_free(&census->parents);
    buf_free(&census->rows);
    buf_free(&census->sum);
    free(census);
}

void census_note_subject(struct census *census, const struct entity *source,
                         const struct subject *subject)
{
    census->has_parents[source->index] = subject->count > 1;
    for (size_t i = 1; i < subject->count; i++) {
        if (!texts_has_sorted(&census->parents, subject->tables[i].table)) {
            texts_add(&census->parents, span_of(subject->tables[i].table));
            texts_keep_distinct(&census->parents);
            buf_clear(&census->rows);
        }
    }
}

static void add_table(struct buf *sql, const char *table)
{
    buf_add(sql, SPAN(","));
    match_add_text(sql, span_of(table));
}

/* The queries name the tables, or MariaDB would open every table of the database. */
static void write_queries(struct census *census)
{
    const struct entities *entities = census->feed->entities;
    struct buf tables = {0};
    for (size_t i = 0; i < census->parents.count; i++)
        add_table(&tables, census->parents.items[i]);
    buf_add(&census->rows,
            SPAN("SELECT name, CRC32(CONCAT_WS(' ', name, triggers_for, tags)) hash "
                 "FROM " HEADS_TABLE " WHERE " SCHEMA_IS_NOTE " UNION ALL SELECT '" FOR_ALL
                 "', CRC32(UNIX_TIMESTAMP(created))" LAPSES_FROM_PROCEDURE));
    if (tables.length)
        buf_printf(&census->rows,
                   " UNION ALL SELECT '" FOR_CHILDREN
                   "', CRC32(CONCAT_WS(' ', table_name, " CREATE_TIME ")) "
                   "FROM information_schema.tables "
                   "WHERE table_schema = DATABASE() AND table_name IN (%s)",
                   buf_text(&tables) + 1);
    for (size_t i = 0; i < entities->source_count; i++)
        add_table(&tables, entities->items[i].config->table);
    buf_printf(&census->rows,
               " UNION ALL SELECT CAST(trigger_name AS BINARY), CRC32(CONCAT_WS(' ', "
               "HEX(trigger_name), HEX(event_object_table), UNIX_TIMESTAMP(created))) "
               "FROM information_schema.triggers WHERE event_object_schema = DATABASE() "
               "AND event_object_table IN (%s)",
               buf_text(&tables) + 1);
    buf_clear(&census->sum);
    buf_printf(&census->sum, "SELECT SUM(hash) FROM (%s) census", buf_text(&census->rows));
    buf_free(&tables);
}

static void take_sum(const struct span *cells, void *sum)
{
    *(int64_t *)sum = schema_number(cells[0]);
}

struct adding {
    const struct entities *entities;
    int64_t for_all, for_children;
    int64_t sums[CONFIG_MAX_ENTITIES];
};

static void take_row(const struct span *cells, void *argument)
{
    struct adding *adding = argument;
    int64_t hash = schema_number(cells[1]);
    struct span owner = trigger_owner(cells[0]);
    const struct entity *entity = entities_find(adding->entities, owner.length ? owner : cells[0]);
    if (entity)
        adding->sums[entity->index] += hash;
    adding->for_all += span_equals(cells[0], SPAN(FOR_ALL)) ? hash : 0;
    adding->for_children += span_equals(cells[0], SPAN(FOR_CHILDREN)) ? hash : 0;
}

bool census_watch(struct census *census)
{
    struct feed *feed = census->feed;
    struct db *db = feed->backends->db;
    int64_t sum = 0;
    if (!census->rows.length)
        write_queries(census);
    if (!db_execute(db, &(struct db_statement){buf_text(&census->sum), .on_row = take_sum,
                                               .argument = &sum}))
        return false;
    if (sum == census->last_sum)
        return true;
    struct adding adding = {.entities = feed->entities};
    if (!db_query(db, &(struct db_statement){buf_text(&census->rows), .on_row = take_row,
                                             .argument = &adding}))
        return false;
    census->last_sum = sum;
    for (size_t i = 0; i < feed->entities->source_count; i++) {
        sum = adding.sums[i] + adding.for_all + (census->has_parents[i] ? adding.for_children : 0);
        feed->examinations[i].needs_examining |= sum != census->sums[i];
        census->sums[i] = sum;
    }
    return true;
}
