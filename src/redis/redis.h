/*
 * A pipelining Redis client, for one thread. It connects to each primary on first use, and again
 * after a failure or a long idle time. When a primary fails, only the commands for that primary
 * fail.
 *
 * Commands are formatted as for hiredis: %s, %b (bytes and length) and %lld. An error reply counts
 * as a failure, and a command that failed may still have run. After NOSCRIPT the client loads the
 * script and sends the command again, so that command runs after those sent behind it.
 * EVALSHA must therefore name a script from redis/scripts.h.
 *
 * An error reply of the kind REDIS_DOWN, even to a malformed command, closes the connection. The
 * other commands in flight on that connection then fail too.
 */
#pragma once

#include "redis/topology.h"
#include "shm/health.h"

#include <event2/event.h>

struct redis;

/*
 * Creates a client, without connecting. The arguments must outlive it. This reads the TLS files,
 * which blocks, so call it before the loop runs.
 *
 * With a `loop` the client is asynchronous: send commands only with redis_send and redis_send_on.
 * With NULL it is a blocking client, which collects commands in a batch until redis_wait.
 *
 * With a worker generation's `health`, the client uses the topology that the keeper shares, fails
 * commands for a primary whose breaker is open, and opens the breaker of a primary that is down.
 * With NULL it discovers the primaries itself, and uses no breakers.
 */
struct redis *redis_new(const struct redis_config *config, struct event_base *loop,
                        struct health *health);

/* Closes the connections. The callback of each unfinished command is called with NULL. */
void redis_free(struct redis *redis);

/*
 * Returns the current topology, which has no primaries until they are known. The client owns it,
 * and updates it in place. Between batches, a client with no `health` may block here for a survey.
 */
const struct topology *redis_topology(struct redis *redis);

/*
 * Asks a sentinel or a cluster node where the primaries are, and blocks for the reply. Only for a
 * blocking client with no `health`, between batches. On failure it returns false and keeps the old
 * topology. In standalone mode it returns true at once.
 */
bool redis_survey(struct redis *redis);

/* Publishes this client's topology to every client that was created with `health`. */
void redis_share_topology(const struct redis *redis, struct health *health);

/*
 * Replaces this client's topology with the one last published in `health`, if there is one. Later
 * surveys then keep each primary at the index that the other clients know.
 */
void redis_adopt_topology(struct redis *redis, const struct health *health);

/*
 * A line names one particular connection to one primary. A command that is sent on a line fails if
 * that connection has ended, and follows no redirection. So all the commands that succeed on a line
 * have run on one server, with no restart between them.
 */
struct redis_line {
    size_t primary;
    uint64_t serial;
};

/*
 * Returns the line that the next command for `primary` would use; the connection may not be open
 * yet. For TOPOLOGY_NOWHERE or an unknown primary, it returns a line on which every command fails.
 */
struct redis_line redis_line(struct redis *redis, size_t primary);

/*
 * Called exactly once, from the loop (inside redis_wait for a blocking client), after the function
 * that sent the command has returned. `reply` is NULL on failure, and lasts only for the call.
 */
typedef void redis_callback(const redisReply *reply, void *argument);

/*
 * Sends a command to the primary that owns `key`, which is any key that the command touches, and
 * follows a cluster's redirections. It does not wait for the reply. `callback` must not be NULL.
 */
void redis_send(struct redis *redis, redis_callback *callback, void *argument, const char *key,
                const char *format, ...);

/* Both are like redis_send, but the command runs on `line` or fails. */
void redis_send_on(struct redis *redis, redis_callback *callback, void *argument,
                   struct redis_line line, const char *format, ...);
void redis_send_words(struct redis *redis, redis_callback *callback, void *argument,
                      struct redis_line line, const char **words, size_t count);

/*
 * For a blocking client. Each adds a command to the batch, and returns its place for redis_reply.
 * Places count from 0, and the first command after redis_wait starts a new batch. redis_queue
 * routes by `key` as redis_send does, and the other two use `line`. The arguments are copied.
 */
size_t redis_queue(struct redis *redis, const char *key, const char *format, ...);
size_t redis_queue_on(struct redis *redis, struct redis_line line, const char *format, ...);
size_t redis_queue_words(struct redis *redis, struct redis_line line, const char **words,
                         size_t count);

/*
 * Sends the batch, and blocks until every command has ended and every callback has run. Returns
 * false if any command failed; the replies of the others are still available. Returns true if
 * nothing was queued.
 */
MUST_CHECK bool redis_wait(struct redis *redis);

/*
 * After redis_wait, returns the reply at `place`, or NULL if that command failed. The client owns
 * the reply, and frees it when the next batch starts. `place` must be from the last batch.
 */
const redisReply *redis_reply(const struct redis *redis, size_t place);

enum redis_outcome {
    REDIS_DONE,
    REDIS_REDIRECTED, /* its slot has moved, or is moving */
    REDIS_REFUSED,    /* Redis is full, or a key has the wrong type */
    REDIS_DOWN,       /* there was no reply, or any other error reply */
};

/* After redis_wait, returns how the command at `place` ended. */
enum redis_outcome redis_outcome(const struct redis *redis, size_t place);

/* The text of a reply or of one of its elements. It is empty for a missing key. */
static inline struct span redis_text(const redisReply *reply)
{
    return reply->str ? (struct span){reply->str, reply->len} : SPAN("");
}

/* Returns the reason for the last failure. The next failure overwrites the text. */
const char *redis_error(const struct redis *redis);
