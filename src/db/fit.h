/*
 * The part of a write's values that only the server can work out: whether each would be stored as
 * it is, and a new row's default key. These block.
 */
#pragma once

#include "db/db.h"
#include "entity/body.h"

struct fit {
    bool is_refused; /* a value would be stored as another; `error` names it */
    /*
     * Empty, or a fixed offset in which the write has to run instead of the table's zone. MySQL
     * stores a TIMESTAMP from its wall-clock time, and so cannot reach one of the two hours that
     * have the same times when the clocks go back. The offset is the zone's at this moment, so that
     * NOW() stays what it is.
     */
    char zone[16];
};

/* Tries the fields that change. False if MySQL fails. */
MUST_CHECK bool fit_check(struct db *db, const struct table *table, const struct body *body,
                          struct fit *fit, struct error *error);

/*
 * Adds a field for each column of the key that a POST leaves out and that has a default, such as
 * UUID(). MySQL's INSERT could not say which key it had made. False if MySQL fails.
 */
MUST_CHECK bool fit_add_default_key(struct db *db, const struct table *table, struct body *body);
