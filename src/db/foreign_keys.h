/* A table's foreign keys. */
#pragma once

#include "db/db.h"

enum rule {
    RULE_REFUSE,
    RULE_CASCADE,
    RULE_SET /* NULL, or the default */
};

struct foreign_keys {
    struct foreign_key {
        char *definition; /* what follows CONSTRAINT in SHOW CREATE TABLE */
        struct texts columns;
        char *parent;            /* the table that it references */
        char *database;          /* the parent's; NULL if that is the table's own */
        struct texts referenced; /* the parent's column for each of `columns` */
        enum rule on_delete, on_update;
    } * items;
    size_t count;
    char *options;         /* the table's, starting with its engine; NULL if it was not shown */
    bool may_hide_columns; /* for a hashed or computed index, or for versioning */
};

/* A user with rights on columns only is shown none, with DB_DENIED as the fault. Call
 * foreign_keys_free whatever the result. */
MUST_CHECK bool foreign_keys_read(struct db *db, const char *sql_name, struct foreign_keys *keys);
void foreign_keys_free(struct foreign_keys *keys);
