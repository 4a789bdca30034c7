/*
 * What `migrate` notes of each entity, in the table of heads. A note tells an entity that does
 * without triggers from one that has lost them, and describes the triggers to a user who may not
 * see them. Each function that takes a `db` blocks, and returns false if MySQL fails.
 */
#pragma once

#include "entity/entity.h"
#include "feed/triggers/schema.h"

/* The `triggers_for` of an entity that is cached by expiry alone. */
#define NOTES_NO_TRIGGERS 0

/*
 * The `triggers_for` that "migrate --remove" stores. The entity no longer counts as a user of the
 * change table, and a node that still serves it sees that its triggers are missing.
 */
#define NOTES_REMOVED (-1)

struct note {
    bool exists;
    /* the sum of the creation times, in Unix seconds, of the tables that were given triggers */
    int64_t triggers_for;
    /* what record_add_tags gave, and then a space and the name of each trigger on a parent table */
    struct buf tags;
};

/* Copies the heads of format 2, which were its notes. */
extern const char notes_copy_old[];

/*
 * Reads the note of the entity with this name. There is none if the table is out of reach. The
 * caller frees `note->tags` whatever the result.
 */
MUST_CHECK bool notes_read(struct db *db, const char *entity, struct note *note);

/* Adds the names of the noted triggers on parent tables. */
void notes_list_parent_triggers(const struct note *note, struct texts *names);

/*
 * Appends, without running it, a statement that stores a note. `triggers_for` is an SQL expression,
 * and `tags` is not escaped. Unless it `replaces`, the statement needs no UPDATE privilege, and
 * keeps a note that exists.
 */
void notes_add_write(struct buf *sql, const char *entity, const char *triggers_for,
                     const char *tags, bool replaces);

/* Appends a statement that sets an entity's note, in format 2 or later, to NOTES_REMOVED. */
void notes_add_removal(struct buf *sql, int64_t format, const char *entity);

/* Adds each name that has a note, is not NOTES_REMOVED, and is not a source in `entities`. */
MUST_CHECK bool notes_list_others(struct db *db, int64_t format, const struct entities *entities,
                                  struct texts *names);
