/* hm-dianping's list routes, for the entity named "shop". */
#pragma once

#include "worker/fastcgi.h"

bool lists_has_route(struct span path);

/* Answers a GET or HEAD of such a route, at once or later. */
void lists_answer(struct request *request);
