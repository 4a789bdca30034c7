/* Checks Bearer tokens, in constant time. Nothing here blocks on a backend. */
#pragma once

#include "worker/fastcgi.h"

enum access {
    ACCESS_ANYONE,
    ACCESS_READER, /* with read_token */
    ACCESS_OWNER   /* with token */
};

/* Returns what the request's token allows. A wrong token counts as none. Sends no response. */
enum access auth_access(const struct request *request);

/*
 * True if the request's token allows `needed`. Otherwise it sends 401 and returns false, and the
 * request must not be used again.
 */
MUST_CHECK bool auth_admits(struct request *request, enum access needed);

/*
 * True if the request may read the entity. Otherwise it sends 401 and returns false, as auth_admits
 * does. If the entity needs a token, it sets `request->is_private`, which keeps the response out of
 * shared caches.
 */
MUST_CHECK bool auth_admits_reader(struct request *request, const struct entity *entity);
