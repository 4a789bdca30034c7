/*
 * A pipelining Redis client, for one thread. It connects when first used, and again after a
 * failure.
 *
 * Commands are written as for hiredis: %s, %b (bytes and length) and %lld. `key` is any key that
 * the command touches; it chooses the server. An error reply counts as a failure, and a command
 * that failed may still have run.
 */
#pragma once

#include "config/config.h"

#include <event2/event.h>
#include <hiredis.h>

struct redis;

/*
 * With a `loop`, use redis_send. With NULL the client blocks: use redis_queue and redis_wait.
 * With an `identity`, commands fail unless the servers are the ones that it names at that moment.
 * This reads tls_ca, so call it before the loop runs.
 */
struct redis *redis_new(const struct redis_config *config, struct event_base *loop,
                        const _Atomic uint64_t *identity);
void redis_free(struct redis *redis);

/* Called once, later, from the loop. `reply` is NULL on failure, and lasts only for the call. */
typedef void redis_callback(const redisReply *reply, void *argument);

void redis_send(struct redis *redis, redis_callback *callback, void *argument, const char *key,
                const char *format, ...);

/* Adds a command to the batch, and returns its place there. After redis_wait a new batch starts. */
size_t redis_queue(struct redis *redis, const char *key, const char *format, ...);

/* Sends the batch and waits for all of it. False if any command failed. */
MUST_CHECK bool redis_wait(struct redis *redis);

/* The reply at `place`, or NULL if that command failed. It lasts until the next batch starts. */
const redisReply *redis_reply(const struct redis *redis, size_t place);

/* redis_survey, redis_probe and redis_scan each run a batch of their own. */

/* Checks the primaries afresh. Their identity changes when one restarts or is replaced. */
MUST_CHECK bool redis_survey(struct redis *redis, uint64_t *identity);

/* Does every primary take a write? Call it after a survey. */
MUST_CHECK bool redis_probe(struct redis *redis);

/* A place in a walk over the keys of every primary. All zeros is the start. */
struct redis_scan {
    size_t server;
    char cursor[24];
    bool is_over; /* and the next step starts again */
};

/* An array with some more of the keys that match `pattern`, or NULL on failure. */
const redisReply *redis_scan(struct redis *redis, struct redis_scan *scan, const char *pattern);

/* Where published messages go, once SUBSCRIBE has been sent. */
void redis_on_message(struct redis *redis, void (*callback)(void *argument, struct span text),
                      void *argument);

/* The reason for the last failure. */
const char *redis_error(const struct redis *redis);
