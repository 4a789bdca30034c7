/* A worker's cache: the parts that reads and writes use. It belongs to the worker's event loop. */
#pragma once

#include "cache/misses.h"
#include "cache/rebuild.h"

#define FLIGHT_BUCKETS 1024

struct cache {
    const struct config *config;
    struct entities *entities;
    struct node *node;
    struct health *health;
    struct local *local;
    struct event_base *loop;
    struct redis *redis;
    struct loaders *loaders;
    struct misses *misses;
    struct rebuilder *rebuilder;

    LIST_HEAD(, listing) listings; /* in flight; the HTTP handlers' */

    /* query.c's */
    LIST_HEAD(flights, flight) flights[FLIGHT_BUCKETS];
    struct buf copy;
    struct entry entry;

    uint64_t descriptions_adopted[CONFIG_MAX_ENTITIES];
};

/* Starts the worker's threads. */
struct cache *cache_new(const struct config *config, struct node *node, struct local *local,
                        struct event_base *loop);

/* No request may be outstanding. */
void cache_free(struct cache *cache);

/* Sets the gauges, and takes in what the keeper has found out. Call it a few times a second. */
void cache_tick(struct cache *cache);
