/* The links to Redis's primaries: found, logged in to and checked. They stand or fall together. */
#pragma once

#include "redis/link.h"

struct servers;

/* Both are called from the loop. After `failed`, the owner closes the servers. */
struct servers_owner {
    void (*ready)(void *argument);
    void (*failed)(void *argument, const char *reason);
    void *argument;
};

struct servers *servers_new(const struct link_setup *setup, struct servers_owner owner);
void servers_close(struct servers *servers);

/* Call the functions below only while the servers are ready. */

/* Finds and checks the primaries again. That ends in the owner's `ready` or `failed`. */
void servers_recheck(struct servers *servers);

/* The identity changes whenever a primary restarts or another takes its place. It is never 0. */
uint64_t servers_identity(const struct servers *servers);
size_t servers_count(const struct servers *servers);

/* The index of the primary that has this key. */
size_t servers_index_for(const struct servers *servers, const char *key);
struct link *servers_link(const struct servers *servers, size_t index);

/*
 * Where `redirection`, the "slot host:port" of a MOVED or ASK from `from`, leads; NULL if that is
 * not a known primary. With `has_moved`, the slot's keys go there from now on.
 */
struct link *servers_follow(struct servers *servers, struct link *from, struct span redirection,
                            bool has_moved);
