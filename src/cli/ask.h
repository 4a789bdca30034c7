/* A request to the running node, over its FastCGI socket. libfcgi has no client side. */
#pragma once

#include "config/config.h"

#include <json.h>

/*
 * Sends a GET for `path`, and blocks for the response. Returns the `data` of its envelope, which
 * the caller releases with json_object_put. Returns NULL, with the reason in `error`, if the node
 * does not respond, responds with an error, or sends no `data`. `path` must be shorter than 128
 * bytes, and cannot have a query string.
 */
struct json_object *ask_node(const struct address *address, const char *path, struct error *error);
