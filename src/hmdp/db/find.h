/* The SQL of hm-dianping's searches, by name and by distance. */
#pragma once

#include "db/select.h"
#include "entity/arguments.h"

/*
 * Fetches one page of a built-in list that has `is_search`, and fills in `list` as select_rows
 * does. A page by distance has the shops within 5 km, each with its "distance" in metres. It blocks
 * on MySQL. On failure, `db` has the error.
 */
MUST_CHECK bool find_shops(struct db *db, const struct table *shops,
                           const struct arguments *arguments, struct selected *list);
