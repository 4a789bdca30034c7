/* /openapi.json: the routes that the request's token can use, in OpenAPI 3.0.3. */
#pragma once

#include "worker/fastcgi.h"

/*
 * Ends the request with the document, at once or after a loader thread has tried to describe the
 * missing tables. Call it on the event loop. An entity whose table cannot be described is left out.
 * A document over 32 MiB gives 503.
 */
void openapi_respond(struct request *request);
