/* The paths of the OpenAPI document. An operationId is a verb and then an item's name. */
#pragma once

#include "http/catalog.h"

/* Appends the item's members of "paths", if it has routes. Writes appear only for the owner. */
void paths_add_item(struct buf *out, const struct catalog *catalog, const struct item *item);

/* Appends the members of "components" that paths refer to, other than the schemas. */
void paths_add_components(struct buf *out, const struct catalog *catalog);

/*
 * Opens a GET operation on `item`, and its "parameters" array. The operationId is `verb` followed
 * by `noun`. Append any parameters, and then call paths_close_read. The strings passed to both go
 * through fragment_add, so they are not escaped.
 */
void paths_open_read(struct buf *out, const struct item *item, const char *verb, const char *noun,
                     bool needs_token);

/* Closes the parameters and the operation. The 200's schema is named `name` + `suffix`. */
void paths_close_read(struct buf *out, const char *name, const char *suffix);
