/* How `init` tells hm-dianping's database and tables from others. */
#pragma once

#include "db/db.h"

/*
 * Is the database named hmdp, or do `tables` include a tb_shop with hm-dianping's columns? It may
 * block on a query, and returns false if the query fails.
 */
bool init_java_owns(struct db *db, char *const *tables, size_t count);

/*
 * DIALECT_HMDP for a table named tb_* if `is_owned`, the result of init_java_owns. Otherwise
 * DIALECT_STANDARD.
 */
int64_t init_java_dialect(bool is_owned, const char *table);
