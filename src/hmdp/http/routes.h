/* hm-dianping's list routes, for an entity named "shop" that has its dialect. */
#pragma once

#include "worker/fastcgi.h"

/* Is `path` one of these routes, whether or not the configuration enables it? */
bool routes_know(struct span path);

/* Is the request's path one of these routes, and does the configuration enable that route? */
bool routes_serve(const struct request *request);

/*
 * Responds to a GET or HEAD for which routes_serve is true, with the list or with an error. It
 * checks the token itself. It never blocks the event loop, so the response may be sent after it has
 * returned.
 */
void routes_respond(struct request *request);
