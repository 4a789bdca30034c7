#include "feed/triggers/hazards.h"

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
