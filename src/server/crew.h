/* A crew is the processes of one configuration: a keeper and the preforked workers, kept alive. */
#pragma once

#include "config/config.h"
#include "shm/node.h"

#include <sys/types.h>

struct crew;

/*
 * The crew forks nothing until it is tended. It keeps `config`, which crew_free hands back. It may
 * take over the shelf's path from `previous`, if that is not NULL. Returns NULL on failure.
 */
struct crew *crew_new(struct config *config, struct node *node, int listener,
                      const struct crew *previous, struct error *error);
struct config *crew_free(struct crew *crew);

/* Starts whoever is missing, the keeper first, and kills whoever hangs or outstays a deadline. */
void crew_tend(struct crew *crew, int64_t now);

/* Takes the news that a child has ended, if `pid` is one of this crew. `status` is from waitpid. */
void crew_reap(struct crew *crew, pid_t pid, int status, int64_t now);

/* Lets nginx answer from its shelf a while longer. Call it only for the node's one crew. */
void crew_lease_shelf(struct crew *crew, int64_t now);

/* Replaces nobody and leases nothing until crew_resume. The workers go on accepting. */
void crew_suspend(struct crew *crew);
void crew_resume(struct crew *crew);

/* Has a suspended crew's workers stop accepting, and leave once nginx has hung up. The keeper
 * leaves last. */
void crew_retire(struct crew *crew, int64_t now);

/* Sends `signal` to all, and replaces none from now on. */
void crew_stop(struct crew *crew, int signal, int64_t now);

const struct config *crew_config(const struct crew *crew);
struct health *crew_health(const struct crew *crew);
bool crew_is_ready(const struct crew *crew);
bool crew_is_gone(const struct crew *crew);
