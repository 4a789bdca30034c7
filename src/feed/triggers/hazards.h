/* Finds the tables on which triggers would do harm. */
#pragma once

#include "db/db.h"

/* Why triggers do harm on an engine without transactions. The text follows the engine's name. */
#define HAZARDS_NO_TRANSACTIONS                                                                    \
    "has no transactions: with triggers, a write that fails half-way goes unreported, and under "  \
    "enforce_gtid_consistency every write fails"

struct engine {
    char name[65]; /* empty if the engine has transactions */
};

/*
 * Sets `engine->name` if the table's engine has no transactions, and empties it otherwise. `table`
 * is an unquoted name. A table that is missing or hidden also gives an empty name. It
 * blocks, and returns false if MySQL fails.
 */
MUST_CHECK bool hazards_find_engine(struct db *db, const char *table, struct engine *engine);
