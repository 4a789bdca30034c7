/*
 * A pipelining Redis client, for one thread. It connects to each primary when that is first
 * needed, and again after a failure or a long idle time. One that fails costs only the commands
 * that were for it.
 *
 * Commands are written as for hiredis: %s, %b (bytes and length) and %lld. An error reply counts
 * as a failure, and a command that failed may still have run.
 */
#pragma once

#include "redis/topology.h"
#include "shm/health.h"

#include <event2/event.h>

struct redis;

/*
 * With a `loop`, use only the callbacks. With NULL the client blocks in redis_wait.
 * With a crew's `health`, it goes by the keeper's topology, and obeys and opens the breakers.
 * With NULL it finds the primaries itself. This reads the TLS files, so call it before the loop
 * runs.
 */
struct redis *redis_new(const struct redis_config *config, struct event_base *loop,
                        struct health *health);
void redis_free(struct redis *redis);

/* The primaries as they are known now; none while they are not. It lasts as long as the client. */
const struct topology *redis_topology(struct redis *redis);

/* Asks again where the primaries are. For a blocking client with no `health`, between batches. */
bool redis_survey(struct redis *redis);

/* Has the clients of `health` go by this one's topology. */
void redis_share_topology(const struct redis *redis, struct health *health);

/* Has this client start from the topology that was last shared, so that the indexes stay. */
void redis_adopt_topology(struct redis *redis, const struct health *health);

/*
 * One connection to one primary. A command on a line fails if that connection has ended, and
 * follows no redirection. So those that succeed have run on one server, with no restart between.
 */
struct redis_line {
    size_t primary;
    uint64_t serial;
};

/* The connection that the next command for `primary`, which may be TOPOLOGY_NOWHERE, would use. */
struct redis_line redis_line(struct redis *redis, size_t primary);

/* Called once, later, from the loop. `reply` is NULL on failure, and lasts only for the call. */
typedef void redis_callback(const redisReply *reply, void *argument);

/* `key` is any key that the command touches. It chooses the primary. */
void redis_send(struct redis *redis, redis_callback *callback, void *argument, const char *key,
                const char *format, ...);
void redis_send_on(struct redis *redis, redis_callback *callback, void *argument,
                   struct redis_line line, const char *format, ...);

/* Each adds a command to the batch, and returns its place. After redis_wait a new batch starts. */
size_t redis_queue(struct redis *redis, const char *key, const char *format, ...);
size_t redis_queue_on(struct redis *redis, struct redis_line line, const char *format, ...);
size_t redis_queue_words(struct redis *redis, struct redis_line line, const char **words,
                         size_t count);

/* Sends the batch and waits for all of it, callbacks included. False if any command failed. */
MUST_CHECK bool redis_wait(struct redis *redis);

/* The reply at `place`, or NULL if that command failed. It lasts until the next batch starts. */
const redisReply *redis_reply(const struct redis *redis, size_t place);

enum redis_outcome {
    REDIS_DONE,
    REDIS_REDIRECTED, /* its slot has moved, or is moving */
    REDIS_REFUSED,    /* Redis is full, or a key has the wrong type */
    REDIS_DOWN,
};

enum redis_outcome redis_outcome(const struct redis *redis, size_t place);

/* Where published messages go, once SUBSCRIBE has been sent. */
void redis_on_message(struct redis *redis, void (*callback)(void *argument, struct span text),
                      void *argument);

/* The reason for the last failure. */
const char *redis_error(const struct redis *redis);
