/* The Bearer token. */
#pragma once

#include "worker/fastcgi.h"

/* True if the request carries the token. If not, the request has been answered. */
MUST_CHECK bool auth_admits(struct request *request);
