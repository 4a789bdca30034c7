/*
 * The sections that `init` proposes. A draft is made in five steps:
 *
 *   1. draft_add_table reads each table.
 *   2. draft_guess_keys adds the foreign keys that the columns' names suggest.
 *   3. draft_routes_close finds the tables whose rows a parent's `where` hides.
 *   4. draft_links_add finds the lists, lookups and relations among the tables.
 *   5. draft_print writes the sections.
 */
#pragma once

#include "db/foreign_keys.h"
#include "db/indexes.h"
#include "entity/table.h"
#include "feed/triggers/hazards.h"

struct draft_section {
    char name[CONFIG_MAX_NAME + 1];
    enum entity_kind kind;
    const struct draft_table *source; /* the table whose rows the section serves */
    struct parts id;                  /* an entity's key, or a list's or lookup's `by` */
};

struct draft_relation {
    char *field;
    const struct draft_section *target;
    struct parts columns; /* in the order of the target's id */
    bool is_guessed;      /* from a column's name, with no declared foreign key */
};

struct draft_table {
    struct entity_config config;
    struct table *table;
    struct engine engine;
    struct indexes indexes;
    struct foreign_keys foreign_keys;
    const struct draft_section *entity;
    /*
     * For each column, NULL if it is published. Otherwise the reason why not, worded to follow
     * "which": "looks like a secret".
     */
    const char **omissions;
    struct buf where;
    bool is_hidden; /* it descends from a table that has a `where`, so it gets route = off */
    /*
     * With `is_hidden`, this table's foreign key to the one parent that can hide its rows, by its
     * own `where` or an ancestor's. Only that parent may have a relation to this table. NULL if
     * several keys lead to such parents, since no relation is safe then.
     */
    const struct foreign_key *gate;
    struct draft_relation *relations;
    size_t relation_count;
};

/*
 * A zeroed struct is an empty draft. Allocate it on the heap, for draft_free. Never copy it,
 * because its tables and sections point to each other.
 */
struct draft {
    bool is_public;
    bool is_hmdp;      /* the database is hm-dianping's */
    bool ignores_case; /* the server ignores the case of table names */
    struct draft_table tables[CONFIG_MAX_SECTIONS];
    size_t table_count;
    struct draft_section sections[CONFIG_MAX_SECTIONS];
    size_t section_count;
};

/*
 * Reads a table from MySQL, blocking, and adds it to the draft with an [entity] section. The draft
 * must have room for another section. The entity is named after the table, or "table_NUMBER" if
 * that name is invalid or taken. That fallback is not checked for clashes, so `number` must differ
 * for each table. Set `is_hmdp` before the first call.
 *
 * On failure the draft is unchanged, and `db` has the error. Its fault is DB_OTHER if the table
 * cannot be served, for example because it has no usable key.
 */
MUST_CHECK bool draft_add_table(struct draft *draft, struct db *db, const char *name,
                                size_t number);

/* Frees the draft's tables, and the struct itself. */
void draft_free(struct draft *draft);

/* Is `name` a valid name for a section, and not yet used in the draft? */
bool draft_is_free_name(const struct draft *draft, const char *name);

/* Do the two names mean the same table on this server? */
bool draft_is_same_table(const struct draft *draft, const char *a, const char *b);
