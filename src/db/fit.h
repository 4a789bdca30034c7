/*
 * The checks of a write that only the server can make: whether each value would be stored
 * unchanged, and which key a new row gets by default. These functions block on MySQL.
 */
#pragma once

#include "db/db.h"
#include "entity/body.h"

struct fit {
    bool is_refused; /* MySQL would alter a value; `error` names the field */
    /*
     * Empty, or a fixed UTC offset in which the write must run instead of the table's zone. MySQL
     * stores a TIMESTAMP from its wall-clock time. When the clocks go back, two hours have the same
     * wall-clock times, and the table's zone can reach only one of them. The offset is the zone's
     * current one, so that NOW() is unaffected.
     */
    char zone[16];
};

/*
 * Checks each field that the write changes, and fills `fit`. Returns false only if MySQL fails. A
 * value that would be altered returns true, with `fit->is_refused` set and the reason in `error`.
 * `db` must be connected already, because the checks depend on the kind of server.
 */
MUST_CHECK bool fit_check(struct db *db, const struct table *table, const struct body *body,
                          struct fit *fit, struct error *error);

/*
 * Evaluates the default, such as UUID(), of each key column that a POST omits, and adds it to
 * `body` as a field. If the INSERT applied the default itself, MySQL could not report the new key.
 * A default that cannot be evaluated is left out. Returns false if MySQL fails. `body` must come
 * from body_parse with the same `table`.
 */
MUST_CHECK bool fit_add_default_key(struct db *db, const struct table *table, struct body *body);
