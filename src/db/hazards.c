#include "db/hazards.h"

#include <stdio.h>

static void take_engine(const struct span *cells, void *argument)
{
    struct engine *engine = argument;
    snprintf(engine->name, sizeof engine->name, "%.*s", SPAN_FORMAT(cells[0]));
}

bool hazards_find_engine(struct db *db, const char *table, struct engine *engine)
{
    *engine = (struct engine){0};
    return db_execute(
        db, &(struct db_statement){
                "SELECT engine FROM information_schema.tables "
                "WHERE table_schema = DATABASE() AND table_name = ? AND engine IN "
                "(SELECT engine FROM information_schema.engines WHERE transactions = 'NO')",
                &(struct db_value){DB_TEXT, .text = span_of(table)}, 1, take_engine,
                .argument = engine});
}

static void take_definition(const struct span *cells, void *lines)
{
    for (struct span rest = cells[1]; rest.length;) {
        struct span line = span_trim(span_cut(&rest, '\n'));
        if (!span_take(&line, SPAN("CONSTRAINT ")) || !span_has(line, SPAN("` FOREIGN KEY (`")))
            continue;
        line.length -= line.data[line.length - 1] == ',';
        const char *end = memrchr(line.data, ')', line.length);
        struct span actions = {end, end ? (size_t)(line.data + line.length - end) : 0};
        if (end && (span_has(actions, SPAN(" CASCADE")) || span_has(actions, SPAN(" SET "))))
            buf_printf(lines, "%.*s\n", SPAN_FORMAT(line));
    }
}

/* MariaDB's information_schema shows no foreign key to a user who may only SELECT. */
bool hazards_list_cascades(struct db *db, const char *sql_name, struct buf *lines)
{
    struct buf sql = {0};
    buf_printf(&sql, "SHOW CREATE TABLE %s", sql_name);
    bool done = db_query(
        db, &(struct db_statement){buf_text(&sql), .on_row = take_definition, .argument = lines});
    buf_free(&sql);
    return done || db_fault(db) == DB_DENIED;
}
