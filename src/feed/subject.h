/*
 * An entity's subject: the tables in which a change can alter the entity's rows, under the names
 * that the server uses.
 */
#pragma once

#include "base/texts.h"
#include "config/columns.h"
#include "db/foreign_keys.h"

#define SUBJECT_MAX_COLUMNS 4096

/*
 * What is known of the entity's rows that a cascade changes. Deleting product 3 takes only reviews
 * whose product_id is 3. But deleting category 3 also takes its grandchildren, whose parent_id is
 * another. So there is a link only if one foreign key is the only path from the parent to the
 * entity's table. Text is left out of it, because the child may spell its value differently.
 */
struct link_to_child {
    struct texts child_columns;              /* empty if nothing is known */
    struct texts parent_columns;             /* the column that each of those references */
    size_t parent_places[COLUMNS_MAX_PARTS]; /* and its index among the parent's columns */
    enum rule on_delete, on_update;
};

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
    struct texts column_names; /* of a parent's `columns` */
    struct link_to_child link;
    char engine[32]; /* empty if the table does not exist */
};

/*
 * tables[0] is the entity's own table. The others are the tables from which foreign keys cascade
 * into it. They are watched because a cascade fires no trigger, and most servers log no rows for
 * it. A parent appears once for each way in which it can cascade. All zeros means that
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
 * Adds `watched` with copies of these names, unless the subject already has the same cascade from
 * that table. Either way, it takes ownership of the lists in `watched`. A table that is added twice
 * loses its link. Pointers into `subject->tables` do not survive the call. Add the entity's own
 * table first.
 */
void subject_add(struct subject *subject, const char *database, const char *table,
                 struct watched *watched);

/* Frees the tables, and leaves the subject all zeros. */
void subject_free(struct subject *subject);
