/* What `check` says with feed = binlog: the server's settings, the user's rights, each table. */
#pragma once

#include "db/primacy.h"
#include "entity/entity.h"

/* Prints the findings. False if one is a failure. */
bool check_binlog(struct db *db, const struct entities *entities, const struct primacy *primacy);
