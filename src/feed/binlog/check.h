/* The part of `check` for feed = binlog: server settings, the user's privileges, each table. */
#pragma once

#include "db/primacy.h"
#include "entity/entity.h"

/*
 * Prints the findings, and returns false if any is a failure. It blocks on MySQL. An entity that
 * has not been described is skipped. `primacy` is the result of primacy_read.
 */
bool check_binlog(struct db *db, const struct entities *entities, const struct primacy *primacy);
