/*
 * An entity's subject: the tables in which a change can alter the entity's rows, under the names
 * that the binlog uses.
 */
#pragma once

#include "base/span.h"

#define SUBJECT_MAX_COLUMNS 4096

struct watched {
    char *database;
    char *table;
    uint64_t hash; /* from subject_hash */
    /* What starts a cascade from this table: any deletion, or an update of one of `columns`. */
    bool has_deletes;
    bool has_updates;
    bool is_versioned;     /* system-versioned, so MariaDB logs a deletion as an update */
    bool may_hide_columns; /* the binlog may have hidden columns after the visible ones */
    size_t column_count;   /* how many columns the table had when the bitmap was made */
    char columns[SUBJECT_MAX_COLUMNS / 8];
};

/*
 * tables[0] is the entity's own table. The others are the tables from which foreign keys cascade
 * into it. They are watched because most servers log no rows for a cascade. All zeros means that
 * the subject is not known.
 */
struct subject {
    struct watched *tables;
    size_t count;
};

/*
 * Hashes a table's full name, ignoring the case of ASCII letters. At worst, a change to a table
 * whose name differs only in case causes a needless invalidation.
 */
uint64_t subject_hash(struct span database, struct span table);

/*
 * Adds a copy of `watched` with copies of these names, unless the subject already has the same
 * cascade from that table. Pointers into `subject->tables` do not survive the call. Add the
 * entity's own table first.
 */
void subject_add(struct subject *subject, const char *database, const char *table,
                 const struct watched *watched);

/* Frees the tables, and leaves the subject all zeros. */
void subject_free(struct subject *subject);
