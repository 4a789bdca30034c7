/* The Bearer tokens. */
#pragma once

#include "worker/fastcgi.h"

enum access {
    ACCESS_ANYONE,
    ACCESS_READER, /* with read_token */
    ACCESS_OWNER   /* with token */
};

/* What the request's token allows. A wrong one is as good as none. */
enum access auth_access(const struct request *request);

/* True if the request carries a token that allows `needed`. If not, it has been answered. */
MUST_CHECK bool auth_admits(struct request *request, enum access needed);

/* The same for reading an entity. An answer that needs a token is marked as private. */
MUST_CHECK bool auth_admits_reader(struct request *request, const struct entity *entity);
