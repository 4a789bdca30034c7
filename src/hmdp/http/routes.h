/* hm-dianping's list routes, for an entity named "shop" that has its dialect. */
#pragma once

#include "worker/fastcgi.h"

/* Is this the path of one of those routes, whether or not the file has it? */
bool routes_know(struct span path);

/* Does the file declare what the request's path would serve? */
bool routes_serve(const struct request *request);

/* Answers a GET or HEAD for which routes_serve holds, at once or later. */
void routes_respond(struct request *request);
