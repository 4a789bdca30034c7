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

/* The rest are only for servers that are ready. */

/* Checks them again, which ends in `ready` or `failed`. */
void servers_recheck(struct servers *servers);

/* Changes whenever a primary restarts or another takes its place. Never 0. */
uint64_t servers_identity(const struct servers *servers);
struct link *servers_link_for(const struct servers *servers, const char *key);
