/* Finds an entity's subject: its table, and each from which foreign keys can cascade into that. */
#pragma once

#include "binlog/subject.h"
#include "db/db.h"
#include "entity/entity.h"

/* A table that keeps the binlog from telling of all the entity's changes. */
struct obstacle {
    enum obstacle_kind {
        OBSTACLE_NONE,
        OBSTACLE_HIDDEN,   /* the user may not see the whole of it */
        OBSTACLE_FILTERED, /* its database is kept out of the binlog */
        OBSTACLE_ENGINE,   /* its rows lie elsewhere, as a MERGE or FEDERATED table's do */
    } kind;
    struct buf name; /* quoted, with its database */
};

/* Fails at an obstacle, or if MySQL does. The subject is then empty. The caller frees both. */
MUST_CHECK bool cascades_find(struct db *db, const struct entity *entity, struct subject *subject,
                              struct obstacle *obstacle);
