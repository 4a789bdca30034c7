#include "feed/triggers/schema.h"

#include "base/buf.h"

#define FORMAT_PREFIX "shopcache format "
#define COMMENT "COMMENT = '" FORMAT_PREFIX "3'"
#define INDEX "KEY in_order (position, entity, seq)"

const char schema_create_changes[] = "CREATE TABLE IF NOT EXISTS " CHANGES_TABLE " (\n"
                                     "  seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,\n"
                                     "  entity VARBINARY(64) NOT NULL,\n"
                                     "  position BIGINT,\n"
                                     "  nonce BIGINT,\n"
                                     "  prior_nonce BIGINT,\n"
                                     "  body LONGBLOB,\n"
                                     "  " INDEX "\n"
                                     ") ENGINE = InnoDB " COMMENT;

const char schema_create_heads[] = "CREATE TABLE IF NOT EXISTS " HEADS_TABLE " (\n"
                                   "  name VARBINARY(128) NOT NULL PRIMARY KEY,\n"
                                   "  position BIGINT,\n"
                                   "  nonce BIGINT,\n"
                                   "  asked BIGINT NOT NULL DEFAULT 0,\n"
                                   "  answered BIGINT NOT NULL DEFAULT 0,\n"
                                   "  triggers_for BIGINT,\n"
                                   "  tags LONGBLOB\n"
                                   ") ENGINE = InnoDB";

/* An old keeper's poll names an index that is dropped here, so that keeper stops at once. */
#define UPGRADE(changes)                                                                           \
    "ALTER TABLE " CHANGES_TABLE "\n"                                                              \
    "  " changes ",\n"                                                                             \
    "  ADD body LONGBLOB, ALTER changed_at SET DEFAULT '2000-01-01',\n"                            \
    "  DROP KEY by_state, ADD " INDEX ",\n"                                                        \
    "  " COMMENT ", LOCK = NONE"

const char *schema_upgrade(int64_t format)
{
    return format == 1 ? UPGRADE("ADD position BIGINT, ADD nonce BIGINT, ADD prior_nonce BIGINT")
                       : UPGRADE("DROP KEY by_position");
}

void schema_add_drop_old_columns(struct buf *sql, bool has_format_2_columns)
{
    buf_printf(
        sql,
        "ALTER TABLE " CHANGES_TABLE
        " DROP old_id, DROP new_id, DROP changed_at, DROP done_at, DROP done_in, %sLOCK = NONE",
        has_format_2_columns ? "DROP triggers_for, DROP triggers_hash, DROP keyed_by, "
                               "DROP old_key, DROP new_key, "
                             : "");
}

static void take_format(const struct span *cells, void *argument)
{
    struct span comment = cells[0].data ? cells[0] : SPAN("");
    if (!span_take(&comment, SPAN(FORMAT_PREFIX)))
        *(int64_t *)argument = 0;
    else if (!span_to_id(comment, argument))
        *(int64_t *)argument = INT64_MAX; /* only a later version can have written such a comment */
}

bool schema_read_format(struct db *db, int64_t *format)
{
    *format = SCHEMA_NO_TABLE;
    return db_ask(db,
                  "SELECT table_comment FROM information_schema.tables "
                  "WHERE table_schema = DATABASE() AND table_name = '" CHANGES_TABLE "'",
                  take_format, format);
}

bool schema_is_out_of_reach(const struct db *db)
{
    return (db_fault(db) == DB_NO_TABLE || db_fault(db) == DB_DENIED) &&
           (strstr(db_error(db), CHANGES_TABLE) || strstr(db_error(db), HEADS_TABLE));
}

int64_t schema_number(struct span cell)
{
    int64_t number = 0;
    bool is_negative = cell.data && span_take(&cell, SPAN("-"));
    return !span_to_id(cell, &number) ? 0 : is_negative ? -number : number;
}
