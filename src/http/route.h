/* From a request's method and path to its handler. */
#pragma once

#include "worker/fastcgi.h"

/*
 * The worker's handler. Checks the token and the method, and sees that the request gets exactly one
 * response, possibly before this returns. The caller must not use the request afterwards. It runs
 * on the event loop, and never waits for Redis or MySQL.
 */
void route_request(struct request *request);
