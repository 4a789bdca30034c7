/* A table's indexes, as SHOW INDEX lists them: the primary key first, then the other unique ones.
 */
#pragma once

#include "db/db.h"

struct indexes {
    struct index {
        bool is_unique;
        bool is_ordered;      /* not FULLTEXT or SPATIAL */
        struct texts columns; /* a part that is an expression has the empty name */
        uint64_t descending;  /* bit i is set if column i is in descending order */
        uint64_t prefixes;    /* bit i is set if only a prefix of column i is indexed */
    } * items;
    size_t count;
};

/*
 * Reads the indexes of `table`, an unquoted name. It blocks, and returns false if MySQL fails. Call
 * indexes_free whatever the result.
 */
MUST_CHECK bool indexes_read(struct db *db, const char *table, struct indexes *indexes);

/* Frees the contents. It does not zero `indexes`, so call it only once. */
void indexes_free(struct indexes *indexes);

/* Returns the first unique index whose columns are all in `names`, or NULL if there is none. */
const struct index *indexes_find_unique(const struct indexes *indexes, const struct texts *names);
