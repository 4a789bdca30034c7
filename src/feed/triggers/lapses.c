#include "feed/triggers/lapses.h"

#include "feed/triggers/changes.h"

/* NOW() stands still during a statement. */
#define LEAVE(entity)                                                                              \
    "INSERT IGNORE INTO " HEADS_TABLE " (name) VALUES (CONCAT_WS(' ', '!', " entity                \
    ", CONNECTION_ID(), NOW(6)))"

#define NO_TABLE "1146"

#define ALREADY_IN_USE "1442"
#define NO_PROCEDURE "1305"

const char lapses_create_procedure[] =
    "CREATE PROCEDURE IF NOT EXISTS " LAPSES_PROCEDURE "(entity VARBINARY(64)) "
    "MODIFIES SQL DATA SQL SECURITY INVOKER\n  " LEAVE("entity");

/*
 * A deadlock or a timeout is never handled, because the server may have rolled the transaction
 * back. If the lapse cannot be left either, keepers find the table or the procedure missing, or
 * newer than it was, and flush.
 */
void lapses_add_handler(struct buf *sql, const char *entity, bool is_mariadb)
{
    buf_add(sql,
            SPAN("  DECLARE EXIT HANDLER FOR " NO_TABLE ", " LAPSES_NO_COLUMN ", " ALREADY_IN_USE
                 " BEGIN\n"
                 "    DECLARE EXIT HANDLER FOR " NO_TABLE ", " NO_PROCEDURE " BEGIN END;\n    "));
    buf_printf(sql, is_mariadb ? "CALL " LAPSES_PROCEDURE "('%s')" : LEAVE("'%s'"), entity);
    buf_add(sql, SPAN(";\n  END;\n"));
}

struct taking {
    size_t count;
    struct texts entities;
    struct buf deletion;
};

static void take_lapse(const struct span *cells, void *argument)
{
    struct taking *taking = argument;
    struct span name = cells[0];
    struct error error;
    span_cut(&name, ' ');
    name = span_cut(&name, ' ');
    if (config_check_name(name, &error))
        texts_add(&taking->entities, name);
    buf_add(&taking->deletion, taking->count++ ? SPAN("', x'")
                                               : SPAN("DELETE " HEADS_TABLE " FROM " HEADS_TABLE
                                                      " FORCE INDEX (PRIMARY) WHERE name IN (x'"));
    buf_add_hex(&taking->deletion, cells[0]);
}

bool lapses_take(struct db *db, bool *are_all_taken)
{
    struct taking taking = {0};
    bool done = db_execute(
        db,
        &(struct db_statement){"SELECT name FROM " HEADS_TABLE " WHERE " SCHEMA_IS_LAPSE " LIMIT ?",
                               &(struct db_value){DB_INTEGER, .integer = CHANGES_PAGE}, 1,
                               take_lapse, .argument = &taking});
    texts_keep_distinct(&taking.entities);
    buf_add(&taking.deletion, SPAN("')"));
    done = done && (!taking.entities.count || changes_record_flushes(db, &taking.entities)) &&
           (!taking.count || db_run(db, buf_text(&taking.deletion)));
    *are_all_taken = taking.count < CHANGES_PAGE;
    texts_free(&taking.entities);
    buf_free(&taking.deletion);
    return done;
}
