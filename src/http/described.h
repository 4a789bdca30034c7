/*
 * Parsing an id needs the description of its table. The keeper has nearly always shared that
 * already; this handles the requests that arrive before it has.
 */
#pragma once

#include "worker/fastcgi.h"

/*
 * Returns true if `entity->table` is set. Call it on the event loop; it never blocks.
 *
 * After false, the caller must not use the request. A loader thread asks MySQL for the description.
 * The request then goes through the worker's handler again from the start, or gets 503. So whatever
 * the handler does before this call must be safe to repeat.
 */
MUST_CHECK bool described_or_later(struct request *request, struct entity *entity);
