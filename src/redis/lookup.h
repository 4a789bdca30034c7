/* Name lookups for an event loop, which must not wait. Each runs on a thread of its own. */
#pragma once

#include "base/span.h"

struct lookup {
    bool is_running;
    int status;  /* of the last one that ended, as getaddrinfo gave it */
    char ip[64]; /* what that one found, or ""; one that got no answer leaves it as it was */
};

/* What this process knows of `host`. With `afresh`, a lookup starts unless one is running. */
struct lookup lookup_host(const char *host, bool afresh);
