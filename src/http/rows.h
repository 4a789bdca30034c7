/*
 * Reads and writes of single rows of `request->entity`. The caller has described the entity and
 * authorized the request. Call these functions on the event loop. None waits for Redis or MySQL,
 * and each ends the request, at once or later.
 */
#pragma once

#include "http/reply.h"

/* Reads the row of `request->id`, without relations, and responds as rows_reply does. */
void rows_read(struct request *request);

/*
 * Runs the write. A delete or a patch applies to `request->id`; the other kinds take the key from
 * the body. Success is sent only after the commit and the invalidation (worker/write.h), with the
 * new id for an insert. A failure is 400, 404, 409, 412 or 503.
 */
void rows_write(struct request *request, enum modify_kind kind);

/*
 * Responds at once with a read's result. A row is sent with its ETag and Cache-Status, subject to
 * the request's preconditions (304, 412), and is offered to the response cache if
 * responses_note_part has been called. No row gives 404, and a failed
 * read gives 503.
 */
void rows_reply(struct request *request, const struct read_result *result, struct paging paging);
