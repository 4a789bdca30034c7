/*
 * The schemas of the OpenAPI document. An item is an entity, list or lookup (catalog.h). The
 * schemas of the item Tea are TeaRow, TeaNew, TeaUpdate, TeaPatch, TeaAnswer and TeaBatch, so no
 * other schema may end in one of those suffixes.
 *
 * Each function appends as those of base/json.h do, with a comma first where one is needed.
 */
#pragma once

#include "http/catalog.h"

/*
 * Appends the members that give a column's type: in a row, or if `is_in_url`, in a URL's key. It
 * never adds `nullable` or `maxLength`.
 */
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

/*
 * Appends the members of "schemas" that an item with a table needs. Row is there only if some route
 * gives its rows, the others only if it has routes, and those of writes only if the client may
 * write.
 */
void schemas_add_item(struct buf *out, const struct catalog *catalog, const struct item *item);

/* Appends the schemas that all items share: Failure, and for ACCESS_OWNER the results of writes. */
void schemas_add_shared(struct buf *out, const struct catalog *catalog);
