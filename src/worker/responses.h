/*
 * A worker's side of the response cache: it stores finished responses for nginx's module, and
 * counts the module's hits. None of these functions blocks, and all do nothing without [local]
 * file. Any thread may call those that take a `scratch`, and only the event loop the others.
 */
#pragma once

#include "worker/fastcgi.h"

/* What stands before the data in the body of a 200. */
#define RESPONSES_DATA_HEAD "{\"success\":true,\"data\":"

/*
 * Records that the request's response will contain `result`, a read that has not failed. Call it
 * for every part, and only after the request has been authorized, since a private request records
 * nothing. The entity must have been described. If the part has been invalidated since it was read,
 * or may not be cached, responses_store will not store the response.
 */
void responses_note_part(struct request *request, const struct entity *entity,
                         const struct read_result *result);

/*
 * Copies the body of a 200 into the response cache, if parts were noted and every one may be
 * cached. `tag` is the hash in the ETag. nginx stops serving the response when any part expires or
 * is invalidated. This is best effort: a response that is too large is silently left out.
 */
void responses_store(struct request *request, uint64_t tag, struct span body);

/*
 * Stores the response for GET /ENTITY/ID as the row's local copy. Returns false if the module could
 * not send that response now, or it would have more than the row. `row` must not be in `scratch`.
 */
MUST_CHECK bool responses_keep_row(const struct worker *worker, const struct entity *entity,
                                   const char *id, struct buf *scratch,
                                   const struct local_stamp *stamp, struct span row);

/* Finds such a copy, whether or not it is current, as local_get would. */
MUST_CHECK bool responses_find_row(const struct worker *worker, const struct entity *entity,
                                   const char *id, struct buf *scratch, struct local_stamp *stamp,
                                   struct span *row);

/* Adds nginx's hits that no worker has counted yet to the metrics and to the ids' read rates. */
void responses_count_hits(struct worker *worker);
