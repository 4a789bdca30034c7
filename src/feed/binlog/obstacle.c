#include "feed/binlog/obstacle.h"

#include "feed/binlog/server.h"

/* Others, such as MERGE and FEDERATED, show rows that are written under another name. */
static bool keeps_own_rows(const char *engine)
{
    static const char *const engines[] = {"InnoDB", "MyISAM", "Aria", "MEMORY", "RocksDB"};
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (span_is_word(span_of(engine), engines[i]))
            return true;
    return false;
}

/* A filter of the entity's own database is a fault of the server; see BINLOG_FILTERED. */
static bool inspect(struct db *db, const struct subject *subject, const struct watched *table,
                    struct obstacle *obstacle)
{
    bool is_filtered = false;
    if (strcmp(table->database, subject->tables[0].database) != 0 &&
        !server_is_filtered(db, table->database, &is_filtered))
        return false;
    if (!is_filtered && (!*table->engine || keeps_own_rows(table->engine)))
        return true;
    obstacle->kind = is_filtered ? OBSTACLE_FILTERED : OBSTACLE_ENGINE;
    column_quote(&obstacle->table, table->database);
    buf_add(&obstacle->table, SPAN("."));
    column_quote(&obstacle->table, table->table);
    return false;
}

bool obstacle_find_subject(struct db *db, const struct entity *source, struct subject *subject,
                           struct obstacle *obstacle)
{
    *obstacle = (struct obstacle){0};
    bool done = cascades_find(db, source, subject, &obstacle->table);
    if (obstacle->table.length)
        obstacle->kind = OBSTACLE_HIDDEN;
    for (size_t i = 0; done && i < subject->count; i++)
        done = inspect(db, subject, &subject->tables[i], obstacle);
    if (!done)
        subject_free(subject);
    return done;
}
