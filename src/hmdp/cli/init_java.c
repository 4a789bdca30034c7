#include "hmdp/cli/init_java.h"

bool init_java_owns(struct db *db, char *const *tables, size_t count)
{
    bool names_shops = false;
    for (size_t i = 0; i < count; i++)
        names_shops |= strcasecmp(tables[i], "tb_shop") == 0;
    return strcmp(db_config(db)->database, "hmdp") == 0 ||
           (names_shops && db_run(db, "SELECT type_id, x, y FROM tb_shop LIMIT 0"));
}

int64_t init_java_dialect(bool is_owned, const char *table)
{
    return is_owned && strncasecmp(table, "tb_", strlen("tb_")) == 0 ? DIALECT_HMDP
                                                                     : DIALECT_STANDARD;
}
