/*
 * Compares the triggers that an entity has with those that it needs, for the keeper, `check` and
 * `migrate`. Each function that takes a `db` blocks, and returns false if MySQL fails.
 */
#pragma once

#include "feed/triggers/hazards.h"
#include "feed/triggers/notes.h"
#include "feed/triggers/trigger.h"
#include "shm/bypass.h"

struct inspection {
    struct subject subject; /* empty if there is a `hidden` or a `foreign` table */
    struct buf hidden;      /* a table whose foreign keys this user may not see */
    struct buf foreign;     /* a table of another database that cascades into the entity's */
    struct engine engine;
    struct triggers triggers;
    struct buf tags; /* has the tags that the triggers record; see record_covers */
    bool is_by_note; /* this user may not see the triggers' statements, so `tags` is the note's */
    bool lacks_procedure;
    struct note note;
    int64_t created; /* the value of inspection_add_creation_times */
    uint64_t hash;   /* changes if a trigger, or the procedure, is dropped or created again */
    int64_t newest;  /* when the last of those was created, in Unix centiseconds */
};

/* `entity` must be a described source. Call inspection_free whatever the result. */
MUST_CHECK bool inspection_make(struct db *db, const struct entity *entity,
                                struct inspection *inspection);
void inspection_free(struct inspection *inspection);

/* How many of the three triggers on the entity's own table exist? */
size_t inspection_count_own(const struct inspection *inspection);

/* Has the operator chosen to do without triggers? */
bool inspection_is_ttl_only(const struct inspection *inspection);

/* Returns why the log may lack the entity's changes, or BYPASS_NONE. */
enum bypass_reason inspection_judge(const struct inspection *inspection,
                                    const struct entity *entity);

/*
 * Appends an SQL expression for the sum of the times, in Unix seconds, at which the tables that
 * need triggers were made or last altered.
 */
void inspection_add_creation_times(struct buf *sql, const struct triggers *triggers);

/*
 * Sets `*has_any` if any of the entity's own triggers exists. This needs neither a description of
 * the table nor the privilege to see triggers.
 */
MUST_CHECK bool inspection_has_triggers(struct db *db, const struct entity *entity, bool *has_any);

/*
 * Lists shopcache's triggers in the database, as far as this user may see them. Those that belong
 * to one of `entities` go to `own`. The others go to `strays`, and so do all those of an entity
 * whose own triggers are on another table than `entities` says.
 */
MUST_CHECK bool inspection_list_all(struct db *db, const struct entities *entities,
                                    struct texts *own, struct texts *strays);
