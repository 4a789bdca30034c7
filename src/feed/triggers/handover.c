#include "feed/triggers/handover.h"

#include "base/clock.h"
#include "feed/triggers/schema.h"

#define LOCKS 16
#define PATIENCE 1500
#define PAUSE 5

/* Appends a call for each lock. Locks are server-wide, so their names have the database. */
static void add_calls(struct buf *sql, struct db *db, const char *before, const char *after)
{
    uint64_t database = span_hash_caseless(span_of(db_config(db)->database));
    for (int i = 0; i < LOCKS; i++)
        buf_printf(sql, "%s('shopcache:%016" PRIx64 ":%d'%s", before, database, i, after);
}

/* A server that has no named locks, such as Galera, counts as having no other keeper. */
static bool count_keepers(struct db *db, int64_t *count)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SELECT 0"));
    add_calls(&sql, db, " + (IS_USED_LOCK", ") IS NOT NULL)");
    *count = 0;
    bool done = db_number(db, buf_text(&sql), NULL, count) || db_fault(db) == DB_OTHER;
    buf_free(&sql);
    return done;
}

struct answers {
    const struct entities *entities;
    bool *is_answered;
};

static void take_answer(const struct span *cells, void *argument)
{
    struct answers *answers = argument;
    const struct entity *entity = entities_find(answers->entities, cells[0]);
    if (entity && !entity_is_query(entity))
        answers->is_answered[entity->index] = true;
}

static bool read_asked(struct db *db, int64_t *asked)
{
    return db_number(db, "SELECT asked FROM " HEADS_TABLE " WHERE name = ''", NULL, asked);
}

/* In the head, `answered` counts the keepers that have answered the latest question. */
static bool ask(struct db *db, int64_t keepers, int64_t *asked, struct answers *answers)
{
    int64_t count = 0;
    bool done =
        db_run(db, "UPDATE " HEADS_TABLE " SET asked = asked + 1, answered = 0 WHERE name = ''") &&
        read_asked(db, asked);
    for (int64_t deadline = clock_steady() + PATIENCE;
         done && count < keepers && clock_steady() < deadline;) {
        clock_sleep(PAUSE);
        done = count_keepers(db, &keepers) &&
               db_number(db, "SELECT answered FROM " HEADS_TABLE " WHERE name = ''", NULL, &count);
    }
    return done && db_execute(db, &(struct db_statement){
                                      "SELECT name FROM " HEADS_TABLE " WHERE " SCHEMA_IS_NOTE
                                      " AND answered >= GREATEST(?, 1)",
                                      &(struct db_value){DB_INTEGER, .integer = *asked}, 1,
                                      take_answer, .argument = answers});
}

bool handover_ask(struct db *db, struct probe *probe, const struct entities *entities,
                  bool *is_answered, int64_t *asked)
{
    int64_t keepers = 0;
    if (!count_keepers(db, &keepers) ||
        !(keepers ? ask(db, keepers, asked, &(struct answers){entities, is_answered})
                  : read_asked(db, asked)))
        return false;
    struct buf sql = {0};
    buf_add(&sql, SPAN("DO 0"));
    add_calls(&sql, db, " OR GET_LOCK", ", 0)");
    probe_send(probe, buf_text(&sql));
    buf_free(&sql);
    return true;
}

bool handover_answer(struct db *db, int64_t asked, const struct texts *names)
{
    struct buf sql = {0};
    buf_printf(&sql,
               "UPDATE " HEADS_TABLE " FORCE INDEX (PRIMARY) SET answered = IF(name = '', "
               "answered + (asked = %" PRId64 "), GREATEST(answered, %" PRId64
               ")) WHERE name IN (''",
               asked, asked);
    for (size_t i = 0; i < names->count; i++)
        buf_printf(&sql, ", '%s'", names->items[i]);
    buf_add(&sql, SPAN(")"));
    bool done = db_run(db, buf_text(&sql));
    buf_free(&sql);
    return done;
}
