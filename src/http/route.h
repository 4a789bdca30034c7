/* From a request's method and path to its handler. */
#pragma once

#include "worker/fastcgi.h"

/* Sees to it that the request is answered, at once or later. */
void route_request(struct request *request);
