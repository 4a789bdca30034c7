/* The SQL behind hm-dianping's lists. This is the only code that knows a shop's columns. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"
#include "http/shops/search.h"

/* A column that the search would use and `table` does not publish, or NULL. */
const char *find_unpublished_column(const struct table *table, const struct search *search);

/* Replaces `out` with a JSON array. It blocks. */
MUST_CHECK bool find_shops(struct db *db, const struct entity *shop, const struct search *search,
                           struct buf *out);
