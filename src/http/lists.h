/* hm-dianping's list routes, for the entity named "shop". They are not cached. */
#pragma once

#include "http/request.h"

void lists_of_types(struct request *request);
void lists_by_type(struct request *request);
void lists_by_name(struct request *request);
