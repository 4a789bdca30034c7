/* The links to Redis's primaries: found, logged in to and checked. They stand or fall together. */
#pragma once

#include "redis/link.h"

struct servers;

/* Both are called from the loop. After `failed`, the owner closes the servers. */
struct servers_owner {
    void (*ready)(void *argument);
    void (*failed)(void *argument, const char *reason);
    void (*message)(void *argument, struct span text);
    void *argument;
};

struct servers *servers_new(struct event_base *loop, const struct redis_config *config,
                            struct servers_owner owner);
void servers_close(struct servers *servers);

/* Only once ready. */
struct link *servers_link_for(const struct servers *servers, const char *key);
