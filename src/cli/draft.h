/*
 * The sections that `init` proposes. draft_add_table reads each table, draft_links_add finds the
 * lists, lookups and relations among them, and draft_print writes them.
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
    const struct draft_table *home;   /* with which it is printed, or commented out */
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
    const char *doubt;      /* why it is commented out, as a sentence; or NULL */
    struct buf where;
    struct draft_relation *relations;
    size_t relation_count;
};

/*
 * All zeros is an empty one. Sections that are commented out count too, so that the file still
 * loads when they are taken in.
 */
struct draft {
    struct draft_table tables[CONFIG_MAX_SECTIONS];
    size_t table_count;
    struct draft_section sections[CONFIG_MAX_SECTIONS];
    size_t section_count;
};

/*
 * Adds a table and its entity, for which there has to be room. It keeps `name`; `number` goes into
 * the entity's name if the table's will not do. The fault is DB_OTHER if the table cannot be
 * served.
 */
MUST_CHECK bool draft_add_table(struct draft *draft, struct db *db, char *name, size_t number);
void draft_free(struct draft *draft);

/* Could a new section have this name? */
bool draft_is_free_name(const struct draft *draft, const char *name);
