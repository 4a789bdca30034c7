/* The paths of the OpenAPI document. An operationId is a verb and then an item's name. */
#pragma once

#include "http/catalog.h"

/* Appends the members of "paths" for a shown item. */
void paths_add_item(struct buf *out, const struct catalog *catalog, const struct item *item);

/* Appends the members of "components" that paths refer to, other than the schemas. */
void paths_add_components(struct buf *out, const struct catalog *catalog);

/* Opens a GET of the rows of `item`, whose operationId is `verb` `noun`, and its parameters. */
void paths_open_read(struct buf *out, const struct item *item, const char *verb, const char *noun,
                     bool needs_token);

/* Closes both. The answer has the schema `name` `suffix`. */
void paths_close_read(struct buf *out, const char *name, const char *suffix);
