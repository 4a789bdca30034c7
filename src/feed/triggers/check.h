/* The part of `check` that is about the change table and the triggers. */
#pragma once

#include "db/primacy.h"
#include "entity/entity.h"

/*
 * Prints the findings, and returns false if any is a failure. It blocks on MySQL. The triggers of
 * an entity that has not been described are not checked. On a primary it also looks for a backlog
 * of changes, and waits up to a second for a running node to clear it.
 */
bool check_feed(struct db *db, const struct entities *entities, const struct primacy *primacy);
