/* How `init` tells hm-dianping's database and tables from others. */
#pragma once

#include "db/db.h"

/* Is the database called hmdp, or is the app's own tb_shop among these tables? */
bool init_java_owns(struct db *db, char *const *tables, size_t count);

/* The dialect for a table, in a database that init_java_owns or not. */
int64_t init_java_dialect(bool is_owned, const char *table);
