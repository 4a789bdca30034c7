#include "db/locks.h"

/* MySQL waits for a lock for a second at least, unless the statement's own time limit ends first.
 */
#define MYSQL_SHARE_OF_TIMEOUT 500

static bool is_locked(struct db *db, const struct table *table, bool for_write)
{
    struct buf sql = {0};
    if (db_is_mariadb(db))
        buf_add(&sql, SPAN("SET STATEMENT lock_wait_timeout = 0 FOR SELECT"));
    else
        buf_printf(&sql, "SELECT /*+ MAX_EXECUTION_TIME(%" PRId64 ") */",
                   db_config(db)->timeout / MYSQL_SHARE_OF_TIMEOUT);
    buf_printf(&sql, " 1 FROM %s LIMIT 0%s", table->sql_name, for_write ? " FOR UPDATE" : "");
    bool is_open = db_run(db, buf_text(&sql));
    buf_free(&sql);
    return !is_open && db_fault(db) == DB_BUSY;
}

bool locks_are_in_the_way(struct db *db, const struct entity *entity, bool for_write)
{
    bool is_connected = db_connect(db);
    for (size_t i = 0; is_connected && i < entity->input_count; i++) {
        const struct table *table = entity->inputs[i].source->table;
        if (table && is_locked(db, table, for_write))
            return true;
        is_connected = !db_is_unreachable(db_fault(db));
    }
    return false;
}
