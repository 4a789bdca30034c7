#include "feed/triggers/alters.h"

#include "db/match.h"
#include "feed/triggers/schema.h"

#include <stdio.h>

static bool read_clock(struct db *db, int64_t *now)
{
    return db_number(db, "SELECT UNIX_TIMESTAMP()", NULL, now);
}

static void take_count(const struct span *cells, void *count)
{
    *(int64_t *)count = schema_number(cells[1]);
}

static bool count_preparations(struct db *db, int64_t *count)
{
    return db_query(db, &(struct db_statement){"SHOW SESSION STATUS LIKE 'Com_stmt_reprepare'",
                                               .on_row = take_count, .argument = count});
}

static bool run(struct db *db, const char *verb, const struct entity *source)
{
    char sql[64];
    snprintf(sql, sizeof sql, "%s altered_%zu", verb, source->index);
    return db_run(db, sql);
}

/* The extra second allows for the file system's clock, which dates the table and may lag. */
bool alters_begin(struct db *db, const struct entity *source, int64_t created_at, int64_t *until)
{
    int64_t now = 0;
    if (!db_is_mariadb(db))
        return true;
    if (!read_clock(db, &now))
        return false;
    if (now > created_at + 1)
        return true;
    struct buf query = {0};
    struct buf sql = {0};
    buf_printf(&query, "SELECT 1 FROM %s LIMIT 0", source->table->sql_name);
    buf_printf(&sql, "PREPARE altered_%zu FROM ", source->index);
    match_add_text(&sql, buf_span(&query));
    bool done = *until || db_run(db, buf_text(&sql));
    *until = done ? MIN(created_at, now) + 1 : 0;
    buf_free(&query);
    buf_free(&sql);
    return done;
}

bool alters_check(struct db *db, const struct entity *source, int64_t *until, bool *is_altered)
{
    int64_t now = 0;
    int64_t before = 0;
    int64_t after = 0;
    if (!read_clock(db, &now) || !count_preparations(db, &before))
        return false;
    bool has_run = run(db, "EXECUTE", source);
    if (db_fault(db) == DB_BUSY)
        return true;
    /* Otherwise the table is gone, or the statement has gone with its connection. */
    has_run = has_run && count_preparations(db, &after);
    *is_altered = !has_run || after != before;
    if (has_run && now <= *until)
        return true;
    *until = 0;
    return !db_is_unreachable(db_fault(db)) &&
           (run(db, "DEALLOCATE PREPARE", source) || !db_is_unreachable(db_fault(db)));
}
