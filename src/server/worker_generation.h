/* A crew is the processes of one configuration: a keeper and the preforked workers, kept alive. */
#pragma once

#include "config/config.h"
#include "shm/node.h"

#include <sys/types.h>

struct worker_generation;

/*
 * The crew forks nothing until it is tended. It keeps `config`, which worker_generation_free hands
 * back. It may take over the shelf's path from `previous`, if that is not NULL. Returns NULL on
 * failure.
 */
struct worker_generation *worker_generation_new(struct config *config, struct node *node,
                                                int listener,
                                                const struct worker_generation *previous,
                                                struct error *error);
struct config *worker_generation_free(struct worker_generation *generation);

/* Starts whoever is missing, the keeper first, and kills whoever hangs or outstays a deadline. */
void worker_generation_tend(struct worker_generation *generation, int64_t now);

/* Takes the news that a child has ended, if `pid` is one of this crew. `status` is from waitpid. */
void worker_generation_reap(struct worker_generation *generation, pid_t pid, int status,
                            int64_t now);

/* Lets nginx answer from its shelf a while longer. Call it only for the node's one crew. */
void worker_generation_enable_responses(struct worker_generation *generation, int64_t now);

/* Replaces nobody and leases nothing until worker_generation_resume. The workers go on accepting.
 */
void worker_generation_suspend(struct worker_generation *generation);
void worker_generation_resume(struct worker_generation *generation);

/* Has a suspended crew's workers stop accepting, and leave once nginx has hung up. The keeper
 * leaves last. */
void worker_generation_retire(struct worker_generation *generation, int64_t now);

/* Sends `signal` to all, and replaces none from now on. */
void worker_generation_stop(struct worker_generation *generation, int signal, int64_t now);

const struct config *worker_generation_config(const struct worker_generation *generation);
struct health *worker_generation_health(const struct worker_generation *generation);
bool worker_generation_is_ready(const struct worker_generation *generation);
bool worker_generation_is_gone(const struct worker_generation *generation);
