/* Ties a [query] to its inputs. */
#pragma once

#include "config/config.h"

/* Checks that the query's own settings go together. `sets_rows` says that the file sets `rows`. */
MUST_CHECK bool queries_settle(struct entity_config *query, bool sets_rows, struct error *error);

/*
 * Appends an entity to `config->entities` for each `table` that the query reads, unless it has one.
 * Fails if there is no room.
 */
MUST_CHECK bool queries_add_tables(struct config *config, const struct entity_config *query,
                                   struct error *error);

/*
 * Rewrites the query's SQL, and makes its `inputs`. The entities must be in their final places. If
 * a token is at fault, `*line` becomes its line.
 */
MUST_CHECK bool queries_link(const struct config *config, struct entity_config *query, int *line,
                             struct error *error);

/* Frees what queries_link has made. It takes a section of any kind. */
void queries_free(struct entity_config *query);
