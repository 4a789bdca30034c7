/*
 * A trigger that cannot insert its record must not fail the application's write. It leaves a lapse
 * instead: a row in the table of heads that names the entity, and commits with the write. A keeper
 * turns each lapse into a record that flushes the entity. A statement leaves one lapse, however
 * many rows it changes, so no transaction ever waits for another's.
 *
 * On MariaDB a write under LOCK TABLES usually leaves a lapse. The server opens the change table
 * once for each trigger, mistakes a copy that an earlier statement used for one that is still in
 * use, and refuses the INSERT. The table of heads would fare the same, so there the triggers leave
 * their lapses through one stored procedure, which gives them one copy. Inserting every record
 * through a procedure would add half to what a trigger costs.
 */
#pragma once

#include "base/buf.h"
#include "db/db.h"

#define LAPSES_PROCEDURE "shopcache_lapse"

/* The errors for a column that is gone, or has a type that the trigger's SQL cannot take. */
#define LAPSES_NO_COLUMN "1054, 1210, 4078, 4079"

/* The end of a query that finds the procedure, if this user has any privilege on it. */
#define LAPSES_FROM_PROCEDURE                                                                      \
    " FROM information_schema.routines WHERE routine_schema = DATABASE() "                         \
    "AND routine_type = 'PROCEDURE' AND routine_name = '" LAPSES_PROCEDURE "'"

extern const char lapses_create_procedure[];

/* Appends the declaration, for a trigger of this entity, of the handler that leaves a lapse. */
void lapses_add_handler(struct buf *sql, const char *entity, bool is_mariadb);

/*
 * Turns a page of committed lapses into unstamped records, and sets `*are_all_taken` if there were
 * no more. It blocks, and returns false if MySQL fails.
 */
MUST_CHECK bool lapses_take(struct db *db, bool *are_all_taken);
