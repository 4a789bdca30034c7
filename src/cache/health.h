/*
 * What is wrong on this node, in shared memory. Any thread raises a fault; only the keeper clears
 * one, after it has mended or probed. The first two faults are the breakers.
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

enum fault {
    FAULT_REDIS,  /* it failed or refused writes: nobody but the keeper talks to it */
    FAULT_MYSQL,  /* likewise */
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
    _Atomic int64_t settled_at; /* until then, workers may go by an earlier description */
    atomic_bool lacks_feed;
    bool is_kept; /* false in a command, which has no keeper and prints its own errors */
};

/* For a node that will serve. It does not use Redis until its keeper has had a look. */
void health_start(struct health *health);

/* Logs `reason` if the fault is news. */
void health_raise(struct health *health, enum fault fault, const char *reason);
bool health_has(const struct health *health, enum fault fault);

/* Take a ticket before mending. Clearing with it leaves standing whatever was raised since. */
uint64_t health_ticket(const struct health *health, enum fault fault);
void health_clear(struct health *health, enum fault fault, uint64_t ticket);

/*
 * 0 if Redis's entries must not be used. Otherwise a reply counts only if this returns the same
 * when it arrives as it did before the question was sent.
 */
uint64_t health_trust(const struct health *health);
