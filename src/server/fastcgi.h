/* A worker's FastCGI connections: many at once, kept open, on libfcgi. */
#pragma once

#include "http/request.h"

#define FASTCGI_MAX_CONNECTIONS 4096

struct fastcgi;

/* Takes over `listener`, which is not blocking, and passes each request to `handler`. */
struct fastcgi *fastcgi_new(struct cache *cache, int listener, void (*handler)(struct request *));

/* It has to have drained. */
void fastcgi_free(struct fastcgi *fastcgi);

/* Goes on serving the connections that it has, until nginx closes them. */
void fastcgi_stop_accepting(struct fastcgi *fastcgi);

/* Also closes each connection as soon as it has no request. */
void fastcgi_close_idle(struct fastcgi *fastcgi);

bool fastcgi_has_drained(const struct fastcgi *fastcgi);
