/*
 * A worker generation is the processes of one configuration: a keeper and the preforked workers. A
 * node has two during a reload. Only the master calls these functions, and none waits for a child.
 * `now` is in ms, by clock_steady.
 */
#pragma once

#include "config/config.h"
#include "shm/node.h"

#include <sys/types.h>

struct worker_generation;

/*
 * Creates the shared memory and the response file. Nothing is forked until
 * worker_generation_supervise. It holds `config` until worker_generation_free, and borrows `node`
 * and `listener`.
 *
 * `previous` is the serving worker generation during a reload, and otherwise NULL. The new response
 * file may take over its path. Returns NULL with `error` if the file cannot be made, except that a
 * worker generation which only lacks space goes on without a response cache. After NULL the caller
 * still owns `config`, and `previous` may have lost its response cache (see response_file_new).
 */
struct worker_generation *worker_generation_new(struct config *config, struct node *node,
                                                int listener,
                                                const struct worker_generation *previous,
                                                struct error *error);

/* Call it once worker_generation_is_gone. Returns the configuration, for the caller to free. */
struct config *worker_generation_free(struct worker_generation *generation);

/*
 * Forks any missing child, and kills any that hangs or has missed the deadline to stop. At the
 * start, workers wait up to 2 s for the keeper's first pass. A child that keeps dying is restarted
 * with exponential backoff. Call it periodically.
 */
void worker_generation_supervise(struct worker_generation *generation, int64_t now);

/*
 * Records that a child has exited, so that worker_generation_supervise can replace it. `status` is
 * from waitpid. A `pid` that is not of this worker generation is ignored.
 */
void worker_generation_reap(struct worker_generation *generation, pid_t pid, int status,
                            int64_t now);

/*
 * Lets nginx serve from the response cache for another RESPONSE_CACHE_ENABLE_TIME, unless suspended
 * or stopping. Call it only while the node has no other worker generation.
 */
void worker_generation_enable_responses(struct worker_generation *generation, int64_t now);

/*
 * Disables the response cache and stops replacing children, before a successor is forked. The
 * workers go on accepting requests. It frees the master's mapping of the local cache, so do not
 * call it again before worker_generation_resume.
 */
void worker_generation_suspend(struct worker_generation *generation);

/* Undoes worker_generation_suspend, after a reload has failed. */
void worker_generation_resume(struct worker_generation *generation);

/*
 * Drains a suspended worker generation. The workers stop accepting, and exit once nginx has closed
 * their connections; the keeper is then stopped. After 5 s, any that remain are sent TERM.
 */
void worker_generation_retire(struct worker_generation *generation, int64_t now);

/*
 * Disables the response cache, sends `signal` to every child, and replaces none from now on.
 * worker_generation_supervise kills any child that is left 10 s after the first call.
 */
void worker_generation_stop(struct worker_generation *generation, int signal, int64_t now);

/* Both results are valid until worker_generation_free. */
const struct config *worker_generation_config(const struct worker_generation *generation);
struct health *worker_generation_health(const struct worker_generation *generation);

/* True once every worker has started its event loop. The keeper need not be ready. */
bool worker_generation_is_ready(const struct worker_generation *generation);

/* True if the worker generation has been retired or stopped, and every child has been reaped. */
bool worker_generation_is_gone(const struct worker_generation *generation);
