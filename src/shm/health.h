/*
 * What is wrong on this node, in shared memory. Any thread raises a fault; only the keeper clears
 * one, after it has mended or probed. The first two faults are the breakers.
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

enum fault {
    FAULT_REDIS,  /* Redis failed or refused writes: only the keeper talks to it */
    FAULT_MYSQL,  /* MySQL failed: only the keeper talks to it */
    FAULT_BEHIND, /* a committed change may not have been revoked: Redis is not read */
    FAULT_REPLAY, /* Redis may have gone back in time: it is not read */
    FAULT_COUNT,
};

struct health {
    struct {
        _Atomic uint64_t raised; /* how many times */
        _Atomic uint64_t cleared;
        atomic_bool is_logged;
    } faults[FAULT_COUNT];
    _Atomic uint64_t redis_identity; /* of the servers that the keeper has checked; 0 at first */
    _Atomic int64_t drained_at;      /* the start of the last pass that left no change pending */
    atomic_bool replays_all; /* the replay has to revoke every entry, not only what has changed */
    _Atomic int64_t settled_at;  /* until then, workers may use an older description */
    atomic_bool lacks_feed;      /* there is no change table that this node can use */
    atomic_bool is_feed_too_new; /* the reason is that its format is newer than this build's */
    bool has_keeper;             /* false in a command, which prints its own errors */
};

/* Prepares a node to serve. Its Redis breaker starts open, until the keeper has checked Redis. */
void health_start(struct health *health);

/* Raises the fault, and logs `reason` unless the fault was standing already. */
void health_raise(struct health *health, enum fault fault, const char *reason);
bool health_has(const struct health *health, enum fault fault);

/* Take a ticket before mending. Clearing with it leaves standing whatever was raised since. */
uint64_t health_ticket(const struct health *health, enum fault fault);
void health_clear(struct health *health, enum fault fault, uint64_t ticket);

/*
 * Returns 0 if Redis's entries must not be used. Otherwise a reply counts only if this returns the
 * same when it arrives as it did before the question was sent.
 */
uint64_t health_trust(const struct health *health);
