/* Finds a source's subject, unless the binlog cannot report all the changes to its tables. */
#pragma once

#include "feed/cascades.h"

struct obstacle {
    enum {
        OBSTACLE_NONE,
        OBSTACLE_HIDDEN,   /* this user may not see the whole table */
        OBSTACLE_FILTERED, /* the table's database is kept out of the binlog */
        OBSTACLE_ENGINE,   /* the table's rows can change with no event that names the table */
    } kind;
    struct buf table; /* its quoted name, with its database */
};

/*
 * Fills the subject of a described source, blocking on MySQL. Returns false, with an empty subject,
 * if MySQL fails or there is an obstacle. The caller frees `subject` and `obstacle->table`.
 */
MUST_CHECK bool obstacle_find_subject(struct db *db, const struct entity *source,
                                      struct subject *subject, struct obstacle *obstacle);
