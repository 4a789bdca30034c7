/* A table's foreign keys. */
#pragma once

#include "db/db.h"

enum rule {
    RULE_REFUSE,
    RULE_CASCADE,
    RULE_SET /* SET NULL or SET DEFAULT */
};

struct foreign_keys {
    struct foreign_key {
        char *definition; /* what follows CONSTRAINT in SHOW CREATE TABLE */
        struct texts columns;
        char *parent;            /* the table that it references */
        char *database;          /* the parent's database; NULL if it is the same as the table's */
        struct texts referenced; /* the parent's column for each of `columns` */
        enum rule on_delete, on_update;
    } * items;
    size_t count;
    char *options;         /* the table options, starting with the engine; NULL if not shown */
    bool may_hide_columns; /* a hashed or computed index, or versioning, may add hidden columns */
};

/*
 * Reads the foreign keys of the table whose quoted name is `sql_name`. It blocks, and returns false
 * if MySQL fails. For a user with only column privileges it returns true with no keys, and db_fault
 * is DB_DENIED. Call foreign_keys_free whatever the result.
 */
MUST_CHECK bool foreign_keys_read(struct db *db, const char *sql_name, struct foreign_keys *keys);

/* Frees the contents. It does not zero `keys`, so call it only once. */
void foreign_keys_free(struct foreign_keys *keys);
