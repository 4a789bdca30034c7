/* A preforked worker: one event loop, a few loader threads, and one detached rebuild thread. */
#pragma once

#include "cache/policy.h"
#include "worker/admission.h"
#include "worker/rebuild.h"
#include "worker/turns.h"

#define FLIGHT_BUCKETS 1024

struct request;

/* One worker process's state. Only the event loop changes it. */
struct worker {
    /* Set by the master. */
    const struct config *config;
    struct node *node;
    struct health *health;
    struct local *local;
    void (*handler)(struct request *request);
    /* The master watches this for hangs. It changes every tick, and is above 0 once ready. */
    _Atomic int64_t *heartbeat;

    bool is_stopping;  /* TERM or QUIT has arrived, so the keeper is stopping too */
    int64_t synced_at; /* node_synced_at, as of the last worker_follow_sync */
    struct entities *entities;
    struct event_base *loop;
    struct redis *redis;
    struct admission *admission;
    struct turns turns;
    struct rebuilder *rebuilder;
    struct fastcgi *fastcgi;

    /* Used by query.c and misses.c. */
    struct {
        size_t flights;
        struct flood flood;
    } demand[CONFIG_MAX_ENTITIES]; /* by the entity's index */
    LIST_HEAD(flights, flight) flights[FLIGHT_BUCKETS];
    TAILQ_HEAD(, flight) held_back; /* waiting until fewer large rows are being fetched */
    /* The shares of LARGE_SHARES that are taken. */
    size_t large_share;
    /* Scratch space for a local copy, and for an entry from Redis. */
    struct buf copy;
    struct entry entry;

    struct buf stored_response; /* responses.c: scratch space */

    /* Used by the HTTP handlers. */
    struct buf reply_head;
    struct buf reply_body;
    struct document {
        struct buf text; /* empty if it is too large */
        uint64_t hash;
        uint64_t tables;      /* a hash of the descriptions that the text was built from */
        int64_t describes_at; /* undescribed tables are not tried again until then */
    } documents[3];           /* /openapi.json, for each enum access */
};

/*
 * Runs the worker, and returns when a signal has made it drain all its connections. It takes
 * ownership of `listener`. The caller sets the fields under "Set by the master" and zeroes the
 * rest. The process must have called signals_block and db_library_start.
 *
 * On USR1 the worker stops accepting, and waits for nginx to close its connections. On TERM or QUIT
 * it also closes each connection itself as soon as that is idle.
 */
void worker_run(struct worker *worker, int listener);

/*
 * Adopts the keeper's table descriptions if a sync has finished since the last call. Call it before
 * each request. A worker otherwise learns of an ALTER only at its next tick, and the client of a
 * sync may reach any worker sooner than that.
 */
void worker_follow_sync(struct worker *worker);
