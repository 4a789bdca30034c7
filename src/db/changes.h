/*
 * The change table, which holds a log for each entity, which its lists follow too. Triggers, writes
 * and purges add rows with no position; keepers stamp those that have committed. An entity's head
 * is a row of its own, with a negative sequence number. A position that no row has is a gap:
 * anything may have changed there.
 *
 * Each statement here stands alone and reaches a bounded number of rows. Those that walk an index
 * read uncommitted rows too, because InnoDB would otherwise step over any number of them.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "entity/records.h"

#define CHANGES_TABLE "shopcache_changes"

/* The rows in a page. Past in_predicate_conversion_threshold, MariaDB would join on the keys. */
#define CHANGES_PAGE 500

struct head {
    bool exists;
    struct position position;
    int64_t triggers_for;  /* when the table was made on which triggers are expected, or 0 */
    int64_t triggers_hash; /* of those that a keeper has last seen there */
};

/* Some rows of an entity that have no position, in the order of their sequence, and its head. */
struct pending {
    const struct entity *entity;
    int64_t after; /* the sequence number that they follow */
    struct head head;
    size_t count;
    int64_t sequences[CHANGES_PAGE];
};

/* Did the last statement fail because the change table is missing, or closed to this user? */
bool changes_are_out_of_reach(const struct db *db);

/* Checks that this user may read, stamp and prune the change table. It changes no row. */
MUST_CHECK bool changes_try_privileges(struct db *db);

/*
 * Adds a row for each id. For a list, an id of NULL stands for all. For a write, call it inside the
 * transaction that makes the change.
 */
MUST_CHECK bool changes_record(struct db *db, const struct entity *entity, const char *const *ids,
                               size_t count);

/*
 * Fills each page, committed or not, with one statement. On a read-only server it fails, so that
 * nothing is stamped there.
 */
MUST_CHECK bool changes_poll(struct db *db, struct pending *const *pages, size_t count);

/*
 * Keeps the rows that have committed and have no position, with the head of that moment. Adds their
 * ids to `ids`, unless that is NULL.
 */
MUST_CHECK bool changes_keep_committed(struct db *db, struct pending *page, struct texts *ids);

/* Gives the rows the next positions and moves the head, unless another keeper has moved it. */
MUST_CHECK bool changes_stamp(struct db *db, struct pending *page, bool *is_stamped);

MUST_CHECK bool changes_delete(struct db *db, const struct pending *page);

/* Do more than `count` rows wait, committed or not? */
MUST_CHECK bool changes_exceed(struct db *db, const struct entity *entity, size_t count,
                               bool *do_exceed);

/* Moves the head on, and past `at_least`, with no row: every entry is then revoked. */
MUST_CHECK bool changes_leave_gap(struct db *db, const struct entity *entity, int64_t at_least);

MUST_CHECK bool changes_read_head(struct db *db, const struct entity *entity, struct head *head);

/* Appends the tags that `migrate` put in the triggers, for a user who may not see those. */
MUST_CHECK bool changes_read_tags(struct db *db, const struct entity *entity, struct buf *tags);

/* Writes both in the head and leaves a gap, unless another keeper just has. */
MUST_CHECK bool changes_note_triggers(struct db *db, const struct entity *entity,
                                      int64_t triggers_for, int64_t triggers_hash);

/*
 * Appends a statement that makes the head, with the SQL expression `triggers_for` and the triggers'
 * `tags`. If the head is there, it does nothing, or with `replaces` it sets those and leaves a gap.
 */
void changes_add_head(struct buf *sql, const struct entity *entity, const char *triggers_for,
                      const char *tags, bool replaces);

/*
 * A `triggers_for` after "migrate --remove". The entity no longer holds the table in place, and a
 * node that still serves it misses its triggers.
 */
#define CHANGES_REMOVED "-1"

/* Appends the name, and a NUL, of each other entity that has a head and is not removed. */
MUST_CHECK bool changes_list_others(struct db *db, const struct entities *entities,
                                    struct buf *names);

/* Reads a page from `records->from`, up to `head` at most, which has committed. */
MUST_CHECK bool changes_read(struct db *db, const struct entity *entity, struct position head,
                             struct records *records);

/* Deletes a page of the records above `*pruned` and up to `last`, and moves `*pruned` on. */
MUST_CHECK bool changes_prune(struct db *db, const struct entity *entity, int64_t *pruned,
                              int64_t last);
