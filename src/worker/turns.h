/*
 * Shares the event loop and memory among the requests that are too large to finish at once. Such a
 * request does about TURN_BYTES of work, and then waits for its next turn. Between turns, the loop
 * serves whatever has arrived. Call these functions on the loop.
 *
 * Memory follows the rule in worker/admission.h: a request gets a turn to grow only while it holds
 * less than is free. If all of them waited, none would ever free anything. So one request at a
 * time, the leader, may grow until it ends.
 */
#pragma once

#include "base/base.h"

#include <event2/event.h>
#include <sys/queue.h>

#define TURN_BYTES (64 << 10)

/* The memory that is shared by the rule. Twice as much is the limit for all that cannot wait. */
#define TURNS_MEMORY (64 << 20)

/* A request's place. All zeros to begin with. */
struct turn {
    void (*take)(struct turn *turn);
    bool grows;
    size_t held;
    TAILQ_ENTRY(turn) line;
};

struct turns {
    struct event *timer;
    TAILQ_HEAD(turn_line, turn) ready, parked; /* the parked ones wait for memory */
    const struct turn *leader;                 /* or NULL */
    size_t held;
};

/* `turns` must not move. No request may be waiting at turns_close. */
void turns_open(struct turns *turns, struct event_base *loop);
void turns_close(struct turns *turns);

/* Calls `take` once, on a later turn of the loop. `grows` says that it may take more memory. */
void turns_wait(struct turns *turns, struct turn *turn, void (*take)(struct turn *), bool grows);

/*
 * Records that the request now holds `bytes` in all. Returns false instead if the requests would
 * then hold over twice TURNS_MEMORY, unless this one is the leader or is within TURN_BYTES.
 */
MUST_CHECK bool turns_hold(struct turns *turns, struct turn *turn, size_t bytes);

/* Records that the request has ended, and holds nothing. It must not be waiting. */
void turns_end(struct turns *turns, struct turn *turn);
