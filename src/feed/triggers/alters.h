/*
 * Notices an ALTER that leaves a table's fingerprint as it was. The server dates an ALTER in whole
 * seconds, so dropping a column and adding it again, in the same second as an earlier ALTER, leaves
 * no trace there. On MySQL the probe (probe.h) sees it. MariaDB rewrites no row for such an ALTER,
 * but it does prepare again any statement that names the table, and counts that. So a table that is
 * less than two seconds old gets a prepared statement, until its creation time can tell again.
 *
 * Both functions block, and return false if MySQL fails.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Starts to watch a described source that was made or altered at `created_at`, in Unix seconds, if
 * that is needed. `*until` is 0 while the source is not watched.
 */
MUST_CHECK bool alters_begin(struct db *db, const struct entity *source, int64_t created_at,
                             int64_t *until);

/*
 * Sets `*is_altered` if the watched source may have been altered since the last call of either
 * function. Sets `*until` to 0 once the source needs no more watching.
 */
MUST_CHECK bool alters_check(struct db *db, const struct entity *source, int64_t *until,
                             bool *is_altered);
