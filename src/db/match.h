/* Builds a statement that finds rows by id. An id's values are always bound, never part of the SQL.
 */
#pragma once

#include "db/db.h"
#include "entity/id.h"

/* All zeros is an empty statement. Append any other SQL to `sql`. */
struct match {
    struct buf sql;
    struct buf values; /* a struct db_value for each ? */
    struct buf held;   /* pointers to the allocations that the values point into */
    struct buf texts;  /* a size_t for each ? of match_add_any_text: its place in `sql` */
    /* If set, it drops the rows so far, before the statement is run again for such a text. */
    void (*restart)(void *argument);
};

/*
 * Appends a ? for text that the SQL may compare with any column, and binds a copy of the text.
 * Where a column's character set cannot hold the text, that one comparison matches nothing.
 */
void match_add_any_text(struct match *match, struct span text);

/* Binds `value` to the next ?. Its text is not copied, and must last until match_execute. */
void match_bind(struct match *match, struct db_value value);

/* Appends text as a literal. It is in hexadecimal, so nothing in it can be taken for SQL. */
void match_add_text(struct buf *sql, struct span text);

/* Appends an SQL expression for micros / 1000000 as an exact decimal, and binds `micros`. */
void match_add_seconds(struct match *match, struct db_value micros);

/* Binds `value` like match_bind, but copies its text. */
void match_bind_copy(struct match *match, struct db_value value);

/* Returns a whole number for match_bind. `text` must be one, or have no data for NULL. */
struct db_value match_integer(struct span text);

/* Appends SQL that turns `text`, an expression, into the given collation's character set. */
void match_add_collated(struct buf *sql, const char *text, struct span collation);

/*
 * Appends a condition for the rows whose column equals `value`, which is as id_to_values gives it,
 * and is copied. Text is compared by its collation. A value that the column cannot hold matches no
 * row. The condition is a chain of ANDs with no parentheses around it.
 */
void match_add_equal(struct match *match, const struct column *column, struct span value);

/* The same for each part of an entity's id. No row matches an id that is not valid. */
void match_add_id(struct match *match, const struct table *table, const char *id);

/*
 * Appends a condition for the rows that have any of `count` ids, and perhaps for others. The
 * last id is repeated to make `width` in all, so that few distinct statements need preparing. It
 * requires 1 <= count <= width.
 */
void match_add_any(struct match *match, const struct table *table, const char *const *ids,
                   size_t count, size_t width);

/* Appends " AND" and the table's `where`, if it has one. */
void match_add_where(struct buf *sql, const struct table *table);

/*
 * Appends an SQL expression for the column's value, in the form that id_from_values expects. `row`
 * is a prefix for the column's name: "", "OLD." or "NEW.".
 */
void match_add_id_value(struct buf *sql, const char *row, const struct column *column);

/*
 * Runs the SQL and values of `match` through db_execute; `statement` supplies the other fields.
 * Frees the contents of `match` and leaves it empty, whatever the result.
 */
MUST_CHECK bool match_execute(struct db *db, struct match *match, struct db_statement *statement);
