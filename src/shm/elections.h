/*
 * Single flight within a node: an id has one SELECT running at a time, whichever process runs it.
 *
 * The lock in Redis cannot give that under writes. It is also the permit to store, so each write
 * has to delete it, and another load would start beside the one that is still running. A write does
 * not end an election here.
 *
 * A result that a write has overtaken is not cached. It is still right for each reader who arrived
 * before its SELECT began, so the winner leaves it here if anyone has waited:
 *
 *   reader A   arrives, and wins; SELECT 1 begins
 *   writer     commits
 *   reader B   arrives in another worker, notes that 1 SELECT has begun, and waits
 *   reader C   arrives in A's worker after SELECT 1 has ended, and wins; SELECT 2 begins
 *   writer     commits
 *   reader B   takes the result of SELECT 2, since 2 > 1
 *
 * Any thread may call these functions, and none takes a lock. `key` is a hash of the entity, its
 * description and the id.
 */
#pragma once

#include "shm/local.h"

#define ELECTIONS_SEATS (1 << 14)

/* It lives in shared memory. */
struct elections {
    _Atomic uint64_t selects; /* how many have begun; each takes the next number */
    struct local *results;
    _Atomic uint64_t seats[ELECTIONS_SEATS];
};

/* Call elections_open on memory that is all zeros, before forking. */
void elections_open(struct elections *elections);
void elections_close(struct elections *elections);

/*
 * Returns 0 if another load of the key is running. Otherwise returns the winner's ticket. The seat
 * is free again after `term` ms, so that a winner that has died or hangs delays the others no more.
 */
uint64_t elections_enter(struct elections *elections, uint64_t key, int64_t now, int64_t term);

/* Gives up the seat. Returns true if another load has wanted it meanwhile. */
bool elections_leave(struct elections *elections, uint64_t key, uint64_t ticket);

/* Leaves the result of SELECT number `select` for waiting readers. One over 1 MiB is dropped. */
void elections_share(struct elections *elections, uint64_t key, const char *id, uint64_t select,
                     struct span row);

/* Returns the number of the SELECT whose result `row` is, in `scratch`, or 0 if there is none. */
uint64_t elections_find(const struct elections *elections, uint64_t key, const char *id,
                        struct buf *scratch, struct span *row);
