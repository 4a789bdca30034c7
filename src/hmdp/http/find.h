/* The SQL behind those of hm-dianping's lists that are not cached. */
#pragma once

#include "db/select.h"
#include "hmdp/http/search.h"

/* A column that the search would use and `table` does not publish, or NULL. */
const char *find_unpublished_column(const struct table *table, const struct search *search);

/* Runs a struct search on the shops' table, as worker/direct.h asks. */
MUST_CHECK bool find_shops(struct db *db, const struct table *shops, struct span question,
                           struct selected *list);
