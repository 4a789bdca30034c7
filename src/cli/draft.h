/*
 * The sections that `init` proposes. draft_add_table reads each table, draft_routes_close finds
 * those that a parent hides, draft_links_add finds the lists, lookups and relations among them, and
 * draft_print writes them.
 */
#pragma once

#include "db/foreign_keys.h"
#include "db/hazards.h"
#include "db/indexes.h"
#include "entity/table.h"

struct draft_section {
    char name[CONFIG_MAX_NAME + 1];
    enum entity_kind kind;
    const struct draft_table *source; /* whose rows it gives */
    struct parts id;                  /* an entity's key, or else its `by` */
};

struct draft_relation {
    char *field;
    const struct draft_section *target;
    struct parts columns; /* in the order of the target's id */
};

struct draft_table {
    struct entity_config config;
    struct table *table;
    struct engine engine;
    struct indexes indexes;
    struct foreign_keys foreign_keys;
    const struct draft_section *entity;
    const char **omissions; /* for each column, why it is left out, to follow "which"; or NULL */
    struct buf where;
    bool is_hidden; /* it descends from a table that has a `where`, so it gets route = off */
    const struct foreign_key
        *gate; /* the one key by which a relation may lead to it then, or NULL */
    struct draft_relation *relations;
    size_t relation_count;
};

/* All zeros is an empty one. */
struct draft {
    bool is_public;
    bool is_hmdp;      /* the database is hm-dianping's */
    bool ignores_case; /* the server does, in a table's name */
    struct draft_table tables[CONFIG_MAX_SECTIONS];
    size_t table_count;
    struct draft_section sections[CONFIG_MAX_SECTIONS];
    size_t section_count;
};

/*
 * Adds a table and its entity, for which there has to be room. `number` goes into
 * the entity's name if the table's will not do. The fault is DB_OTHER if the table cannot be
 * served.
 */
MUST_CHECK bool draft_add_table(struct draft *draft, struct db *db, const char *name,
                                size_t number);
void draft_free(struct draft *draft);

/* Could a new section have this name? */
bool draft_is_free_name(const struct draft *draft, const char *name);

/* Does the server take these names for one table? */
bool draft_is_same_table(const struct draft *draft, const char *a, const char *b);
