/*
 * A sweep revokes every entry of some entities on one primary, a little at a time. Entities that
 * are asked for together share its scans. These block.
 */
#pragma once

#include "cache/backends.h"
#include "cache/checkpoint.h"

#include <sys/queue.h>

/* The sweeps under way. All zeros is none. */
struct sweeps {
    LIST_HEAD(, sweep) all;
    bool has_failed; /* one has been given up; the caller may clear this */
};

/*
 * Has these slots swept, unless that is under way for the same line and `token`. Ask again in each
 * pass, because sweeps_drop_unwanted ends those that nobody has asked for since its last call.
 */
void sweeps_ask(struct sweeps *sweeps, const struct entity *entity, struct redis_line line,
                uint64_t token, const struct slots *slots);

/* Sweeps for a moment. True if any was under way, so that there may be more to do, or a result. */
bool sweeps_run(struct sweeps *sweeps, struct backends *backends);

/* The slots that have been swept for this line and token, or NULL unless that has ended. */
const struct slots *sweeps_result(const struct sweeps *sweeps, const struct entity *entity,
                                  struct redis_line line, uint64_t token);

/* Notes the sweeps under way. sweeps_are_awaited is true until each of those has been dropped. */
void sweeps_await(struct sweeps *sweeps);
bool sweeps_are_awaited(const struct sweeps *sweeps);

void sweeps_drop_unwanted(struct sweeps *sweeps);
void sweeps_clear(struct sweeps *sweeps);
