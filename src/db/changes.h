/*
 * The change table. Writes and triggers add a row for each change; keepers mark rows done, and
 * remove them later. Nothing here takes a lock that an application's write could wait for.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

#define CHANGES_TABLE "shopcache_changes"
#define CHANGES_INSERT                                                                             \
    "INSERT INTO " CHANGES_TABLE " (changed_at, entity, old_id, new_id) VALUES "                   \
    "(UTC_TIMESTAMP(3), "

/* The rows in a batch. Past in_predicate_conversion_threshold, MariaDB would join on the keys. */
#define CHANGES_BATCH 500

struct changes {
    size_t count;
    struct change {
        int64_t sequence;
        size_t entity;  /* its index */
        int64_t ids[2]; /* before and after; negative where there is none that could be cached */
    } rows[CHANGES_BATCH];
};

/* Did the last statement fail because the change table is missing, or closed to this user? */
bool changes_are_out_of_reach(const struct db *db);

/* Checks that this user may read, mark and prune the change table. It changes no row. */
MUST_CHECK bool changes_try_rights(struct db *db);

/* Adds a pending row for `id`. Call it inside the transaction that makes the change. */
MUST_CHECK bool changes_record(struct db *db, const struct entity *entity, int64_t id);

/* Reads a batch of pending rows. It uses no cursor, since sequence numbers commit out of order. */
MUST_CHECK bool changes_read_pending(struct db *db, struct entities *entities,
                                     struct changes *changes);

/* Marks these rows done, with the `identity` of the Redis in which they were revoked. */
MUST_CHECK bool changes_mark_done(struct db *db, const struct changes *changes, uint64_t identity);

/* Has a row been marked done, within the last `age`, for another Redis than this? */
MUST_CHECK bool changes_went_elsewhere(struct db *db, const struct entity *entity,
                                       uint64_t identity, int64_t age, bool *did);

/* Reads, in order, a batch of the entity's rows whose sequence is above `after`, done or not. */
MUST_CHECK bool changes_read_kept(struct db *db, const struct entity *entity, int64_t after,
                                  struct changes *changes);

/* Copies one entity's ids to `ids`, which has room for two a row, and returns how many. */
size_t changes_ids(const struct changes *changes, size_t entity, int64_t *ids);

/* Removes one batch of rows that were done more than `age` ago. */
MUST_CHECK bool changes_prune(struct db *db, const struct entity *entity, int64_t age,
                              size_t *removed);

/* Sets `is_pruned` unless the table still has every change since it was made. */
MUST_CHECK bool changes_were_pruned(struct db *db, bool *is_pruned);
