/*
 * The triggers that an entity needs: three on its own table, and one for each way in which a
 * deletion or an update in another table can cascade into it, since a cascade fires no trigger.
 *
 *   shopcache_review_update   on the table of the entity `review`
 *   shopcache_review_3fa85f   on a parent table. The suffix is a hash of what the trigger does, so
 *                             even a user who may not see triggers can tell that it is the right
 * one.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "feed/subject.h"

#define TRIGGER_NAME_SIZE 65

/* The suffix of the trigger that stands in while `migrate` replaces another. */
#define TRIGGER_STAND_IN "stand_in"

/* An entity's own triggers come first, in this order. */
enum trigger_event {
    EVENT_INSERT,
    EVENT_UPDATE,
    EVENT_DELETE,
    EVENT_COUNT
};

struct trigger {
    char name[TRIGGER_NAME_SIZE];
    const char *table; /* unquoted; it belongs to the configuration or the subject */
    enum trigger_event event;
    struct buf action;

    /* What inspection.c has found. */
    enum trigger_state {
        TRIGGER_MISSING,
        TRIGGER_OUTDATED,   /* for another table, key or format */
        TRIGGER_ORPHANED,   /* its definer is gone, so every write to the table fails */
        TRIGGER_HIDDEN,     /* it exists, but this user may not see on which table */
        TRIGGER_UNVERIFIED, /* this user may not see its statement, or whether its definer exists */
        TRIGGER_FINE,
    } state;
    bool differs; /* it is on the right table, with another statement than `action` */
};

struct triggers {
    struct trigger *items;
    size_t count;
};

/*
 * Lists the triggers that a described source needs, all as TRIGGER_MISSING. `subject` may be empty,
 * and must have no table of another database.
 */
void trigger_list_wanted(const struct entity *entity, const struct subject *subject,
                         bool is_mariadb, struct triggers *triggers);
void trigger_free_list(struct triggers *triggers);

/* Does a trigger's statement insert records of today's format, with the key of this source? */
bool trigger_serves(struct span action, const struct entity *entity);

/* Writes a name such as "shopcache_shop_insert". */
void trigger_name(char name[static TRIGGER_NAME_SIZE], const char *entity, const char *suffix);

/* Returns "insert", "update" or "delete". */
const char *trigger_suffix(enum trigger_event event);

/* Returns the name of the entity that a trigger is named after. It is empty if there is none. */
struct span trigger_owner(struct span name);

/* Appends CREATE TRIGGER for `trigger`, but under this name. */
void trigger_add_create(struct buf *sql, const char *name, const struct trigger *trigger);

/* Appends DROP TRIGGER IF EXISTS for the trigger with this unquoted name. */
void trigger_add_drop(struct buf *sql, const char *name);

/*
 * Checks that triggers defined by this user could read their columns, and write their records and
 * lapses. It changes no row. It blocks, and a missing privilege returns false with DB_DENIED.
 */
MUST_CHECK bool trigger_try_definer_privileges(struct db *db, const struct entity *entity);
