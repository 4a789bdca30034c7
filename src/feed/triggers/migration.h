/*
 * What `shopcache migrate` does. Every step is safe to repeat and to interrupt, and the application
 * may write throughout. Both functions block, print their progress or their SQL, and log why they
 * return false.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

struct migration {
    struct db *db;
    struct entities *entities;
    bool only_prints;
};

/* Creates or upgrades the tables and, if it `wants_triggers`, each entity's triggers. */
MUST_CHECK bool migration_install(const struct migration *migration, bool wants_triggers);

/*
 * Drops the entities' triggers, and then the tables unless another configuration file uses them. If
 * it `takes_all`, it drops the other files' triggers too.
 */
MUST_CHECK bool migration_remove(const struct migration *migration, bool takes_all);
