/* The tables whose changes can change an entity's rows, under the names that the binlog has. */
#pragma once

#include "base/span.h"

#define SUBJECT_MAX_COLUMNS 4096

struct watched {
    char *database;
    char *table;
    uint64_t hash; /* from subject_hash */
    /* What starts a cascade there: any deletion, or an update of a column in this bitmap. */
    bool has_deletes;
    bool has_updates;
    bool is_versioned;     /* MariaDB logs a deletion there as an update */
    bool may_hide_columns; /* the binlog has those after the others */
    size_t column_count;   /* that the bitmap was made for */
    char columns[SUBJECT_MAX_COLUMNS / 8];
};

/*
 * The first is the entity's own table. The others are those from which foreign keys cascade into
 * it, since most servers log no rows for that. All zeros is a subject that is not known.
 */
struct subject {
    struct watched *tables;
    size_t count;
};

/* It ignores the case of ASCII letters. At worst, that revokes for a table of a like name. */
uint64_t subject_hash(struct span database, struct span table);

/* Adds a copy of `watched` under these names, unless the subject has that cascade already. */
void subject_add(struct subject *subject, const char *database, const char *table,
                 const struct watched *watched);

void subject_free(struct subject *subject);
