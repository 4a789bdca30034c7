/*
 * Properties of a table that keep triggers from reporting its changes. Both functions block, and
 * return false if MySQL fails.
 */
#pragma once

#include "base/buf.h"
#include "db/db.h"

/*
 * LOCK TABLES opens the change table once for each trigger, and MariaDB mistakes a copy that an
 * earlier statement used for a copy that is still in use. Only a stored routine would make the
 * triggers share one copy, and mysqldump leaves routines out.
 */
#define HAZARDS_LOCK_TABLES                                                                        \
    "On MariaDB, a write to a table with these triggers can fail with error 1442 while it is "     \
    "under LOCK TABLES"

/* Why triggers do harm on an engine without transactions. The text follows the engine's name. */
#define HAZARDS_NO_TRANSACTIONS                                                                    \
    "has no transactions: with triggers, a write that fails half-way goes unreported, and under "  \
    "enforce_gtid_consistency every write fails"

struct engine {
    char name[65]; /* empty if the engine has transactions */
};

/*
 * Sets `engine->name` if the table's engine has no transactions, and empties it otherwise. `table`
 * is an unquoted name. A table that is missing or hidden also gives an empty name.
 */
MUST_CHECK bool hazards_find_engine(struct db *db, const char *table, struct engine *engine);

/*
 * Appends a line with the definition of each foreign key through which MySQL changes this table's
 * rows. Such a change fires no trigger. A user with only column privileges sees no foreign keys.
 * `sql_name` is the table's name in backquotes.
 */
MUST_CHECK bool hazards_list_cascades(struct db *db, const char *sql_name, struct buf *lines);
