/* A table's foreign keys. */
#pragma once

#include "db/db.h"

struct foreign_keys {
    struct foreign_key {
        char *definition; /* what follows CONSTRAINT in SHOW CREATE TABLE */
        struct texts columns;
        char *parent;            /* the table that it references; NULL if in another database */
        struct texts referenced; /* the parent's column for each of `columns` */
        bool changes_rows;       /* it has CASCADE, SET NULL or SET DEFAULT */
    } * items;
    size_t count;
};

/* A user with rights on columns only is shown none. Call foreign_keys_free whatever the result. */
MUST_CHECK bool foreign_keys_read(struct db *db, const char *sql_name, struct foreign_keys *keys);
void foreign_keys_free(struct foreign_keys *keys);
