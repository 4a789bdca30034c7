/* Builds a statement that finds rows by id. An id's values are always bound, never part of the SQL.
 */
#pragma once

#include "db/db.h"
#include "entity/id.h"

/* All zeros is an empty statement. Append any other SQL to `sql`. */
struct match {
    struct buf sql;
    struct buf values; /* a struct db_value for each ? */
    struct buf held;   /* a pointer to each block that those point into */
};

void match_bind(struct match *match, struct db_value value);

/* Appends text as a literal. It is in hexadecimal, so nothing in it can be taken for SQL. */
void match_add_text(struct buf *sql, struct span text);

/* Appends an exact number of seconds, for a value in microseconds. */
void match_add_seconds(struct match *match, struct db_value micros);

/*
 * Appends a condition for the rows that have `id`; none do if it is NULL or not valid. A collation
 * finds "Tea " for "tea", but a change would revoke only one of those ids. So if `is_exact`, bytes
 * are compared too.
 */
void match_add_id(struct match *match, const struct table *table, const char *id, bool is_exact);

/* The same for any of `count` ids, by the collation alone. The last is repeated up to `width`. */
void match_add_any(struct match *match, const struct table *table, const char *const *ids,
                   size_t count, size_t width);

/* Appends " AND" and the table's `where`, if it has one. */
void match_add_where(struct buf *sql, const struct table *table);

/* Appends an expression for a column as id_from_values takes it. `row` is "", "OLD." or "NEW.". */
void match_add_id_value(struct buf *sql, const char *row, const struct column *column);

/* Runs the statement, and frees `match`. */
MUST_CHECK bool match_execute(struct db *db, struct match *match, struct db_statement *statement);
