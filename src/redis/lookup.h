/* DNS lookups for an event loop, which must not block. Each lookup runs on a thread of its own. */
#pragma once

#include "base/span.h"

struct lookup {
    bool is_running;
    int status;  /* what getaddrinfo returned in the last lookup that ended */
    char ip[64]; /* the address that it found, or ""; after EAI_AGAIN, the previous address */
};

/*
 * Returns the latest result for `host` in this process, without waiting. With `afresh`, it first
 * starts a lookup unless one is running. Poll until `is_running` is false. Any thread may call
 * this.
 */
struct lookup lookup_host(const char *host, bool afresh);
