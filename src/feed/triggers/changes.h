/*
 * The change table, which holds one log for all entities. Triggers, purges and keepers insert rows
 * that have no position. Keepers then stamp the committed rows, which gives them consecutive
 * positions and moves the head. A position that no row has is a gap: anything may have changed
 * there, so a reader flushes.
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

#include "feed/feed.h"
#include "feed/triggers/schema.h"

/*
 * The rows in a page. Above in_predicate_conversion_threshold, MariaDB would turn a list of keys
 * into a join.
 */
#define CHANGES_PAGE 500

/* What a row's `entity` column holds: the name of an entity or a list, of any configuration. */
struct name {
    char bytes[64];
    size_t length;
};

static inline struct span changes_name(const struct name *name)
{
    return (struct span){name->bytes, name->length};
}

struct head {
    bool exists;
    struct position position;
    int64_t asked; /* see handover.h */
};

/* A page of rows that have no position, together with the head. */
struct pending {
    struct head head;
    bool has_lapses;  /* see lapses.h */
    struct name last; /* of the last row that was polled */
    size_t count;
    int64_t sequences[CHANGES_PAGE];
};

/* Checks that this user may read, stamp and prune the log. It changes no row. */
MUST_CHECK bool changes_try_privileges(struct db *db);

/* Implements `record` of struct feed_ops. An id needs no escaping, since it has no quote. */
MUST_CHECK bool changes_record(struct db *db, const struct entity *entity, const char *const *ids,
                               size_t count);

/* Inserts a record that flushes each of these entities. There must be at least one. */
MUST_CHECK bool changes_record_flushes(struct db *db, const struct texts *names);

/* Appends, without running it, the statement that changes_record_flushes would run. */
void changes_add_flushes(struct buf *sql, const struct texts *names);

/* Appends, without running it, a statement that creates the head unless it exists. */
void changes_add_head(struct buf *sql);

/*
 * Fills the page with unstamped rows, in the order of their names and then of their sequence
 * numbers. It takes names above `after`, if that is not NULL, except for `count` that are
 * `skipped`. The rows and the head may be uncommitted. On a read-only server it fails with
 * DB_READ_ONLY, so that nothing is stamped there.
 */
MUST_CHECK bool changes_poll_all(struct db *db, const struct name *after,
                                 const struct name *skipped, size_t count, struct pending *page);

/* Does the same for the rows of one name whose sequence numbers are above `after`. */
MUST_CHECK bool changes_poll_one(struct db *db, const struct name *name, int64_t after,
                                 struct pending *page);

/*
 * Reduces a polled page to the rows that have committed and are still unstamped, and reads the
 * committed head in the same statement. Unless `entities` is NULL, it adds to `out` the ids that
 * those rows name, and no flush.
 */
MUST_CHECK bool changes_keep_committed(struct db *db, struct pending *page,
                                       const struct entities *entities, struct invalidations *out);

/*
 * Atomically gives the page's rows the next positions and moves the head, also in `page`. The page
 * must come from changes_keep_committed, and must not be empty. If the head has moved since it was
 * read, nothing changes: `*is_stamped` is false, and the call still returns true.
 *
 * If it `collapses`, the rows must have one name. The first becomes a record that flushes that
 * entity. The others get negative positions, which nobody reads, and are soon pruned.
 */
MUST_CHECK bool changes_stamp(struct db *db, struct pending *page, bool collapses,
                              bool *is_stamped);

/* Sets `*do_exceed` if the name has more than `count` unstamped rows, committed or not. */
MUST_CHECK bool changes_exceed(struct db *db, const struct name *name, size_t count,
                               bool *do_exceed);

/* Reads the committed head. It fails unless this user may read both tables. */
MUST_CHECK bool changes_read_head(struct db *db, struct head *head);

/*
 * Reads one page of the log after `page->from`, which must be below `head`, a committed head. Rows
 * of other configurations are passed over. Sets `*has_gap`, and may leave anything in the page, if
 * a position is missing or a nonce does not match.
 */
MUST_CHECK bool changes_read(struct db *db, const struct entities *entities, struct position head,
                             struct page *page, bool *has_gap);

/*
 * Deletes up to one page of the rows with *pruned < position <= last, and moves `*pruned` past
 * them. When no such row remains to be read, `*pruned` becomes `last`.
 */
MUST_CHECK bool changes_prune(struct db *db, int64_t *pruned, int64_t last);
