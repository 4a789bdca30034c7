/*
 * The schemas of the OpenAPI document. An item's are named by adding Row, New, Update, Patch,
 * Answer or Batch to its name, so no other schema may end in one of these.
 */
#pragma once

#include "http/catalog.h"

/* Appends the members that give a column's type: in a row, or as a part of a key in a URL. */
void schemas_add_type(struct buf *out, const struct table *table, const struct column *column,
                      bool is_in_url);

/* Can the column hold a number that a row has as a string? */
bool schemas_may_quote(const struct table *table, const struct column *column);

/* Appends the members "required" and "properties" for the table's rows, without relations. */
void schemas_add_row(struct buf *out, const struct table *table);

/* Opens the envelope `name` `suffix`, and in it the schema of its data. */
void schemas_open_envelope(struct buf *out, const char *name, const char *suffix);
void schemas_close_envelope(struct buf *out, const struct catalog *catalog, bool can_have_more);

/* Each appends members of "schemas": those of a shown item, or those that all items share. */
void schemas_add_item(struct buf *out, const struct catalog *catalog, const struct item *item);
void schemas_add_shared(struct buf *out, const struct catalog *catalog);
