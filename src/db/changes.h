/*
 * The change table. It holds one log for each entity, and the entity's lists follow the same log.
 * Triggers, writes and purges insert rows that have no position. Keepers then stamp the committed
 * rows, which gives them consecutive positions. An entity's head, its latest position, is in a row
 * of its own with a negative sequence number. A position that no row has is a gap: anything may
 * have changed there, so a reader flushes.
 *
 * A number alone does not identify a position, because a restore of MySQL can reuse it:
 *
 *   1. Redis has a checkpoint at position 100. MySQL is restored to position 90.
 *   2. Twenty new changes get the positions 91 to 110.
 *   3. A reader that went on from 100 would miss ten new changes, and the ten undone ones.
 *
 * So each stamping draws a random nonce, and each record also holds the nonce of the position
 * before it. The new record 101 does not name the checkpoint's nonce, so the reader finds a gap.
 *
 * Each statement here stands alone and reaches a bounded number of rows. Those that walk an index
 * read uncommitted rows too, because InnoDB would otherwise step over any number of them. Each
 * function that runs a statement blocks, and returns false if MySQL fails; db_fault says why.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "entity/records.h"

#define CHANGES_TABLE "shopcache_changes"

/*
 * The rows in a page. Above in_predicate_conversion_threshold, MariaDB would turn a list of keys
 * into a join.
 */
#define CHANGES_PAGE 500

struct head {
    bool exists;
    struct position position;
    /* creation time, in Unix seconds, of the table that should have triggers; 0 if none should */
    int64_t triggers_for;
    int64_t triggers_hash; /* a hash of the triggers that a keeper last saw on that table */
};

/* A page of an entity's unstamped rows, in sequence order, together with the entity's head. */
struct pending {
    const struct entity *entity;
    int64_t after; /* set by the caller: the page starts after this sequence number */
    struct head head;
    size_t count;
    int64_t sequences[CHANGES_PAGE];
};

/* Did the last statement fail because the change table is missing, or denied to this user? */
bool changes_are_out_of_reach(const struct db *db);

/* Checks that this user may read, stamp and prune the change table. It changes no row. */
MUST_CHECK bool changes_try_privileges(struct db *db);

/*
 * Inserts an unstamped row for each of `count` ids, of which there must be at least one. For a
 * list, a NULL id stands for all its ids. For a write, call it inside the transaction that makes
 * the change. The ids must be normalized (entity/id.h), because they go into the SQL unescaped.
 */
MUST_CHECK bool changes_record(struct db *db, const struct entity *entity, const char *const *ids,
                               size_t count);

/*
 * Fills each of `count` pages with its entity's head and up to CHANGES_PAGE unstamped rows, in one
 * statement. The rows and heads may be uncommitted. On a read-only server it fails with
 * DB_READ_ONLY, so that nothing is stamped there. There must be 1 to CONFIG_MAX_ENTITIES pages, and
 * each entity must be a source.
 */
MUST_CHECK bool changes_poll(struct db *db, struct pending *const *pages, size_t count);

/*
 * Reduces a polled page to the rows that have committed and are still unstamped, and reads the
 * committed head in the same statement. Adds the rows' ids to `ids`, unless `ids` is NULL. With
 * `ids`, the entity must be described. The ids may repeat, and a row that is a gap (see
 * record_read) is kept although some of its ids may be missing.
 */
MUST_CHECK bool changes_keep_committed(struct db *db, struct pending *page, struct texts *ids);

/*
 * Atomically gives the page's rows the next positions and moves the head, also in `page`. The page
 * must come from changes_keep_committed, and must not be empty. If the head has moved since it was
 * read, nothing changes: `*is_stamped` is false, and the call still returns true.
 */
MUST_CHECK bool changes_stamp(struct db *db, struct pending *page, bool *is_stamped);

/*
 * Deletes the page's rows, of which there must be at least one. Before deleting unstamped rows, the
 * caller must leave a gap, or their changes are lost.
 */
MUST_CHECK bool changes_delete(struct db *db, const struct pending *page);

/*
 * Sets `*do_exceed` if the entity has more than `count` unstamped rows, committed or not. `entity`
 * must be a source.
 */
MUST_CHECK bool changes_exceed(struct db *db, const struct entity *entity, size_t count,
                               bool *do_exceed);

/*
 * Moves the head to max(head, at_least) + 1, with a new nonce and no record. Every reader of the
 * log then flushes. Does nothing if the entity has no head.
 */
MUST_CHECK bool changes_leave_gap(struct db *db, const struct entity *entity, int64_t at_least);

/* Reads the entity's committed head. If it has none, `head->exists` is false. */
MUST_CHECK bool changes_read_head(struct db *db, const struct entity *entity, struct head *head);

/*
 * Appends the tags (see record.h) that `migrate` put in the triggers. The head has a copy, for
 * users who may not see triggers. If the change table is out of reach or in an old format, it
 * appends nothing and returns true.
 */
MUST_CHECK bool changes_read_tags(struct db *db, const struct entity *entity, struct buf *tags);

/*
 * Stores `triggers_for` and `triggers_hash` in the head, and leaves a gap. Does nothing if the head
 * already expects triggers with this hash, as when another keeper was first.
 */
MUST_CHECK bool changes_note_triggers(struct db *db, const struct entity *entity,
                                      int64_t triggers_for, int64_t triggers_hash);

/*
 * Appends, without running it, a statement that creates the entity's head. `triggers_for` is an SQL
 * expression, and `tags` are the triggers' tags. If the head exists, the statement does nothing,
 * unless `replaces` is set: it then stores both values and leaves a gap. `entity` must be a source,
 * and `tags` is not escaped.
 */
void changes_add_head(struct buf *sql, const struct entity *entity, const char *triggers_for,
                      const char *tags, bool replaces);

/*
 * The `triggers_for` that "migrate --remove" stores. The entity no longer counts as a user of the
 * change table. The value is not 0, so a node that still serves the entity sees that its triggers
 * are missing, and stops caching it.
 */
#define CHANGES_REMOVED "-1"

/*
 * Appends the name, and a NUL, of each entity that has a head, is not CHANGES_REMOVED, and is not a
 * source in `entities`.
 */
MUST_CHECK bool changes_list_others(struct db *db, const struct entities *entities,
                                    struct buf *names);

/*
 * Reads one page of the log after `records->from`, up to `head` at most. `head` must be a committed
 * head, and the entity must be described. Replaces `records->ids`, which the caller frees, with the
 * entity's distinct ids, and sets `records->to`. Sets `records->gap` if a position is missing, a
 * nonce does not match, or a record does not name this entity's ids.
 */
MUST_CHECK bool changes_read(struct db *db, const struct entity *entity, struct position head,
                             struct records *records);

/*
 * Deletes up to one page of the records with *pruned < position <= last, and moves `*pruned` past
 * them. When no such record remains to be read, `*pruned` becomes `last`.
 */
MUST_CHECK bool changes_prune(struct db *db, const struct entity *entity, int64_t *pruned,
                              int64_t last);
