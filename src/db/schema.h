/* What shopcache keeps in a database: the change table, and three triggers for each entity. */
#pragma once

#include "db/changes.h"

#define SCHEMA_FORMAT 2
#define SCHEMA_EVENTS 3
#define SCHEMA_NO_TABLE (-1)
#define SCHEMA_MISMATCH(format)                                                                    \
    ((format) ? "is from a later version of shopcache" : "was not made by shopcache")

extern const char schema_create_table[];

/* Takes the table from format 1 to 2. Writes go on meanwhile, but it can take long. */
extern const char schema_upgrade_table[];

/* The change table's format version: SCHEMA_NO_TABLE, or 0 if a stranger has its name. */
MUST_CHECK bool schema_read_format(struct db *db, int64_t *format);

struct trigger {
    struct buf definition; /* what follows the name in CREATE TRIGGER */
    struct buf found;      /* the statement that it has now, if this user may see that */
    bool has_other_lists;  /* it serves the entity, but was made for other `by` columns */
    char name[65];
    enum trigger_state {
        TRIGGER_MISSING,
        TRIGGER_OUTDATED,   /* for another table or key */
        TRIGGER_ORPHANED,   /* its definer is gone, so every write to the table fails */
        TRIGGER_HIDDEN,     /* it exists, but this user may not see on which table */
        TRIGGER_UNVERIFIED, /* this user may not see whether its definer is there */
        TRIGGER_FINE,
    } state;
};

/* Fills `trigger` for a described entity and an `event` below SCHEMA_EVENTS. Always free it. */
MUST_CHECK bool schema_inspect_trigger(struct db *db, const struct entity *entity, size_t event,
                                       struct trigger *trigger);
void schema_free_trigger(struct trigger *trigger);

/* Does any of the entity's triggers exist? This needs no description, and no right to see them. */
MUST_CHECK bool schema_has_triggers(struct db *db, const struct entity *entity, bool *has_any);

/* Appends an SQL expression for when the entity's table was made or last altered. */
void schema_add_creation_time(struct buf *sql, const struct entity *entity);

void schema_name_trigger(char name[static 65], const char *entity, size_t event);
void schema_add_drop(struct buf *sql, const char *trigger);

/*
 * Appends the name, and a NUL, of each trigger that writes to the change table, or may, and is not
 * that of one of these entities on its own table. It finds only those that this user may see.
 */
MUST_CHECK bool schema_list_strays(struct db *db, const struct entities *entities,
                                   struct buf *names);

/* Could a trigger that this user defines read the entity's keys and add to the change table? */
MUST_CHECK bool schema_try_definer_privileges(struct db *db, const struct entity *entity);
