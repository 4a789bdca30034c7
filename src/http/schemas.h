/*
 * The schemas of the OpenAPI document. An item's are named by adding Row, New, Update, Patch,
 * Answer or Batch to its name, so no other schema may end in one of these.
 */
#pragma once

#include "http/catalog.h"

/* Appends the members that give a column's type: in a row, or if `is_in_url`, in a URL's key. */
void schemas_add_type(struct buf *out, const struct table *table, const struct column *column,
                      bool is_in_url);

/* Can the column hold a number that is too precise for JavaScript, and so is sent as a string? */
bool schemas_may_quote(const struct table *table, const struct column *column);

/* Appends the members "required" and "properties" for the table's rows, without relations. */
void schemas_add_row(struct buf *out, const struct table *table);

/*
 * Opens the schema of an envelope named `name` + `suffix`, and within it the schema of "data".
 * Append that schema's members, and then call schemas_close_envelope. The name is not escaped.
 */
void schemas_open_envelope(struct buf *out, const char *name, const char *suffix);

/* Closes both schemas. The envelope gets the property "more" if `can_have_more`. */
void schemas_close_envelope(struct buf *out, const struct catalog *catalog, bool can_have_more);

/* Appends the members of "schemas" that a shown item needs: for its rows, writes and responses. */
void schemas_add_item(struct buf *out, const struct catalog *catalog, const struct item *item);

/* Appends the members of "schemas" that all items share: Failure, and the results of writes. */
void schemas_add_shared(struct buf *out, const struct catalog *catalog);
