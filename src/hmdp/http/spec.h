/* hm-dianping's list routes in the OpenAPI document, as far as the client can use them. */
#pragma once

#include "http/catalog.h"

/* Each appends members: of "paths", and of "schemas". */
void spec_add_paths(struct buf *out, const struct catalog *catalog);
void spec_add_schemas(struct buf *out, const struct catalog *catalog);
