/* A question to the running node, over its FastCGI socket. libfcgi has no client. */
#pragma once

#include "config/config.h"

#include <json.h>

/* GETs `path`. Returns the `data` of the answer, which the caller releases, or NULL. */
struct json_object *ask_node(const struct address *address, const char *path, struct error *error);
