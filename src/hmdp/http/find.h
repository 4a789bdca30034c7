/* The SQL for hm-dianping's uncached lists: the searches by name and by distance. */
#pragma once

#include "db/select.h"
#include "hmdp/http/search.h"

/* A column that the search would use and `table` does not publish, or NULL. */
const char *find_unpublished_column(const struct table *table, const struct search *search);

/*
 * The `run` function of a struct direct (worker/direct.h). `question` holds a struct search, by
 * name or by distance, for which find_unpublished_column has returned NULL. It blocks on MySQL, and
 * puts one page of shops in `list`, as a list's value. A page by name has 10 shops. A page by
 * distance has page_size shops within 5 km, each with its "distance" in metres. On failure, `db`
 * has the error.
 */
MUST_CHECK bool find_shops(struct db *db, const struct table *shops, struct span question,
                           struct selected *list);
