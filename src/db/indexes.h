/* A table's indexes, as SHOW INDEX lists them: the primary key first, then the other unique ones.
 */
#pragma once

#include "db/db.h"

struct indexes {
    struct index {
        bool is_unique;
        bool is_ordered;      /* not FULLTEXT or SPATIAL */
        struct texts columns; /* a part that is an expression has the empty name */
        uint64_t descending;  /* a bit for each column */
        uint64_t prefixes;    /* the same, for those of which it holds only the start */
    } * items;
    size_t count;
};

/* Call indexes_free whatever the result. */
MUST_CHECK bool indexes_read(struct db *db, const char *table, struct indexes *indexes);
void indexes_free(struct indexes *indexes);

/* The first unique index that has no other columns than `names`, or NULL. */
const struct index *indexes_find_unique(const struct indexes *indexes, const struct texts *names);
