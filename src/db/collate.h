/* Has MySQL resolve spellings (query/spelling.h). The functions block, and read no table. */
#pragma once

#include "db/db.h"
#include "query/invalidations.h"

/*
 * Replaces each spelling among `ids` by its id, and leaves the other ids alone. A spelling that the
 * server cannot resolve stays as it is, and one that no id can have becomes empty. It asks nothing
 * if there is no spelling. Returns false if MySQL fails.
 */
MUST_CHECK bool collate_ids(struct db *db, struct texts *ids);

/* Does any share have a spelling? */
bool collate_is_needed(const struct invalidations *all);

/*
 * Does the same for every share. A share with a spelling that stays is flushed, for CAUSE_ROW.
 * Returns false only if MySQL is unreachable, and `all` must then not be used.
 */
MUST_CHECK bool collate_invalidations(struct db *db, struct invalidations *all);
