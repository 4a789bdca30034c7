/*
 * What shopcache keeps in a database: the change table, and three triggers for each entity. Each
 * function that takes a `db` blocks, and returns false if MySQL fails; db_fault says why.
 */
#pragma once

#include "db/changes.h"

#define SCHEMA_FORMAT 2
#define SCHEMA_EVENTS 3
#define SCHEMA_NO_TABLE (-1)
#define SCHEMA_MISMATCH(format)                                                                    \
    ((format) ? "is from a later version of shopcache" : "was not made by shopcache")

extern const char schema_create_table[];

/* Upgrades the change table from format 1 to 2. It does not block writes, but can take long. */
extern const char schema_upgrade_table[];

/*
 * Sets `*format` to the change table's format version, to SCHEMA_NO_TABLE if there is no such
 * table, or to 0 if a table with that name was not made by shopcache.
 */
MUST_CHECK bool schema_read_format(struct db *db, int64_t *format);

struct trigger {
    struct buf definition; /* the wanted trigger: what follows the name in CREATE TRIGGER */
    struct buf found;      /* its current statement, if visible to this user and not outdated */
    bool has_other_lists;  /* it serves the entity, but was made for other `by` columns */
    char name[65];
    enum trigger_state {
        TRIGGER_MISSING,
        TRIGGER_OUTDATED,   /* for another table or key */
        TRIGGER_ORPHANED,   /* its definer is gone, so every write to the table fails */
        TRIGGER_HIDDEN,     /* it exists, but this user may not see on which table */
        TRIGGER_UNVERIFIED, /* this user may not see its statement, or whether its definer exists */
        TRIGGER_FINE,
    } state;
};

/*
 * Compares one of a described source's triggers with the wanted one, and fills `trigger`. `event`
 * is 0 for INSERT, 1 for UPDATE or 2 for DELETE. Call schema_free_trigger whatever the result.
 */
MUST_CHECK bool schema_inspect_trigger(struct db *db, const struct entity *entity, size_t event,
                                       struct trigger *trigger);
void schema_free_trigger(struct trigger *trigger);

/*
 * Sets `*has_any` if any of the entity's triggers exists. This needs neither a description of the
 * table nor the privilege to see triggers.
 */
MUST_CHECK bool schema_has_triggers(struct db *db, const struct entity *entity, bool *has_any);

/*
 * Appends an SQL expression for when the entity's table was made or last altered. The value is in
 * Unix seconds.
 */
void schema_add_creation_time(struct buf *sql, const struct entity *entity);

/* Writes the name of an entity's trigger, such as "shopcache_shop_insert". */
void schema_name_trigger(char name[static 65], const char *entity, size_t event);

/* Appends DROP TRIGGER IF EXISTS for the trigger with this unquoted name. */
void schema_add_drop(struct buf *sql, const char *trigger);

/*
 * Appends the name, and a NUL, of each stray trigger that this user may see. A stray is a
 * "shopcache_" trigger that writes to the change table, or whose statement is hidden, and that does
 * not belong to one of `entities` on that entity's own table.
 */
MUST_CHECK bool schema_list_strays(struct db *db, const struct entities *entities,
                                   struct buf *names);

/*
 * Checks that a trigger defined by this user could read the entity's keys and insert into the
 * change table. It changes no row. A missing privilege returns false with DB_DENIED. `entity` must
 * be a described source.
 */
MUST_CHECK bool schema_try_definer_privileges(struct db *db, const struct entity *entity);
