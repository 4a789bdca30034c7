/* An id can be read only by its table's columns, which the keeper has nearly always passed on. */
#pragma once

#include "worker/fastcgi.h"

/*
 * True if the entity has been described. If not, MySQL is asked, and the request is then refused,
 * or goes to the worker's handler once more.
 */
MUST_CHECK bool described_or_later(struct request *request, struct entity *entity);
