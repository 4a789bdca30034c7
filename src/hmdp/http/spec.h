/* hm-dianping's list routes in the OpenAPI document. Only those that the client may use appear. */
#pragma once

#include "http/catalog.h"

/* Appends the routes as members of the open "paths" object. */
void spec_add_paths(struct buf *out, const struct catalog *catalog);

/* Appends the schemas of the routes' responses as members of the open "schemas" object. */
void spec_add_schemas(struct buf *out, const struct catalog *catalog);
