/* Runs the statements of a list, a lookup or a query. The functions block; see db/select.h. */
#pragma once

#include "db/select.h"

/* Fetches the results of ids that have versions. Each starts as SELECTED_NONE, with an empty row.
 */
MUST_CHECK bool results_select(struct db *db, const struct table *table,
                               struct selected *const *results, size_t count);

/* Has MySQL check the statement of each order, without reading any rows. */
MUST_CHECK bool results_try(struct db *db, const struct table *table);
