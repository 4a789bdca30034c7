/* A preforked worker: one event loop, a few loader threads, and one detached rebuild thread. */
#pragma once

#include "worker/misses.h"
#include "worker/rebuild.h"

#define FLIGHT_BUCKETS 1024

struct request;

/* Only the event loop changes it. */
struct worker {
    /* Set by the master. */
    const struct config *config;
    struct node *node;
    struct health *health;
    struct local *local;
    void (*handler)(struct request *request);
    _Atomic int64_t *heartbeat; /* changes often; above 0 once the worker is ready */

    bool is_stopping; /* TERM has come, and the keeper is leaving too */
    struct entities *entities;
    struct event_base *loop;
    struct redis *redis;
    struct loaders *loaders;
    struct misses *misses;
    struct rebuilder *rebuilder;
    struct fastcgi *fastcgi;

    /* query.c's */
    LIST_HEAD(flights, flight) flights[FLIGHT_BUCKETS];
    TAILQ_HEAD(, flight) held_back; /* until fewer large rows are on their way from Redis */
    size_t large_share;
    struct buf copy;
    struct entry entry;

    LIST_HEAD(, question) questions; /* direct.c's */
    struct buf stored_response;      /* responses.c's */

    /* The handler's */
    size_t compound_bytes; /* that all unfinished pages hold */
    struct buf reply_head;
    struct buf reply_body;
    struct document {
        struct buf text; /* empty if it is too large */
        uint64_t hash;
        uint64_t tables;      /* a hash of the descriptions that it was built from */
        int64_t describes_at; /* until then it leaves out a table that has none */
    } documents[3];           /* /openapi.json, for each enum access */
};

/* Serves `listener` until a signal has made the worker drain. Its other fields start as zeros. */
void worker_run(struct worker *worker, int listener);
