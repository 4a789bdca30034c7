/* A worker's FastCGI connections: many at once, kept open, on libfcgi. */
#pragma once

#include "worker/request.h"

#define FASTCGI_MAX_CONNECTIONS 4096

struct fastcgi;

/* Takes over `listener`, which is not blocking, and passes each request to the worker's handler. */
struct fastcgi *fastcgi_new(struct worker *worker, int listener);

/* Sends the answer. The request is gone when this returns. */
void fastcgi_finish(struct request *request, struct span head, struct span body);

/* Call it only once fastcgi_has_drained. */
void fastcgi_free(struct fastcgi *fastcgi);

/* Closes the listener. The open connections are served until nginx closes them. */
void fastcgi_stop_accepting(struct fastcgi *fastcgi);

/* Stops accepting, and closes each connection as soon as it has no request. */
void fastcgi_close_idle(struct fastcgi *fastcgi);

bool fastcgi_has_drained(const struct fastcgi *fastcgi);
