/*
 * Finds an entity's subject: its own table, and every table from which foreign keys can cascade
 * into that table, directly or through others.
 */
#pragma once

#include "binlog/subject.h"
#include "db/db.h"
#include "entity/entity.h"

/* A table that keeps the binlog from reporting all the entity's changes. */
struct obstacle {
    enum obstacle_kind {
        OBSTACLE_NONE,
        OBSTACLE_HIDDEN,   /* the user may not see the whole table */
        OBSTACLE_FILTERED, /* its database is kept out of the binlog */
        OBSTACLE_ENGINE,   /* its rows lie elsewhere, as a MERGE or FEDERATED table's do */
    } kind;
    struct buf name; /* quoted, with its database */
};

/*
 * Fills `subject`, blocking on MySQL. Returns false, with an empty subject, if it meets an obstacle
 * (`obstacle->kind` is then set) or if MySQL fails. Whatever the result, the caller frees `subject`
 * and `obstacle->name`.
 */
MUST_CHECK bool cascades_find(struct db *db, const struct entity *entity, struct subject *subject,
                              struct obstacle *obstacle);
