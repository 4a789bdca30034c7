/* /openapi.json: the routes that the request's token can use, in OpenAPI 3.0.3. */
#pragma once

#include "worker/fastcgi.h"

/* Answers at once or later. An entity whose table cannot be described is left out. */
void openapi_respond(struct request *request);
