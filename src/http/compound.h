/*
 * Compound responses, which are more than one row by its id: lists, lookups, queries, batches and
 * related rows. Call these functions on the event loop. They never block, and they end the request,
 * at once or later. Each part is as fresh as a query_by_id, but the parts are not one snapshot.
 */
#pragma once

#include "entity/arguments.h"
#include "worker/fastcgi.h"

#define COMPOUND_MAX_ROWS 5000
#define COMPOUND_MAX_BYTES (8 << 20)

/*
 * Serves a read of `request->entity` according to the query string: of `request->id` if `has_id`,
 * and otherwise of a batch of ids or of a query's parameters. The caller has described and
 * authorized that entity; included entities are checked here.
 *
 * There are no partial responses. A bad query, or a response over the limits above, gives 400. An
 * included entity that the token does not allow gives 401. A part that cannot be read gives 503.
 */
void compound_respond(struct request *request, bool has_id);

/*
 * Responds with one page of the list `request->entity`, which the caller has described and
 * authorized. It ignores the query string, includes nothing, and adds no "more".
 */
void compound_respond_rows(struct request *request, const struct arguments *arguments);
