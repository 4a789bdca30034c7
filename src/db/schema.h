/* What shopcache keeps in a database: the change table, and three triggers for each entity. */
#pragma once

#include "db/changes.h"

#define SCHEMA_FORMAT 1
#define SCHEMA_EVENTS 3
#define SCHEMA_NO_TABLE (-1)
#define SCHEMA_MISMATCH(format)                                                                    \
    ((format) ? "is from a later version of shopcache" : "was not made by shopcache")

extern const char schema_create_table[];

/* The change table's format version: SCHEMA_NO_TABLE, or 0 if a stranger has its name. */
MUST_CHECK bool schema_read_format(struct db *db, int64_t *format);

struct trigger {
    struct buf drop; /* SQL */
    struct buf create;
    char name[65];
    enum trigger_state {
        TRIGGER_MISSING,  /* or hidden from a user without the TRIGGER privilege */
        TRIGGER_OUTDATED, /* for another table or key */
        TRIGGER_ORPHANED, /* its definer is gone, so every write to the table fails */
        TRIGGER_UNSURE,   /* this user may not see whether its definer is there */
        TRIGGER_FINE,
    } state;
};

/* Fills `trigger` for a described entity and an `event` below SCHEMA_EVENTS. Always free it. */
MUST_CHECK bool schema_inspect_trigger(struct db *db, const struct entity *entity, size_t event,
                                       struct trigger *trigger);
void schema_free_trigger(struct trigger *trigger);

/* Appends a DROP TRIGGER and a NUL for each trigger that writes to the change table, or may. */
MUST_CHECK bool schema_list_drops(struct db *db, const struct entities *entities,
                                  struct buf *drops);

/* Could a trigger that this user defines read the entity's key and add to the change table? */
MUST_CHECK bool schema_try_definer_rights(struct db *db, const struct entity *entity);
