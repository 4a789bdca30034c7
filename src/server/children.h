/* The processes of one configuration: a keeper and the preforked workers, kept alive. */
#pragma once

#include "cache/node.h"

#include <sys/types.h>

struct children;

/* Forks nothing yet. `config` has to outlast the children. */
struct children *children_new(const struct config *config, struct node *node, int listener);
void children_free(struct children *children);

/* Starts whoever is missing, the keeper first, and kills whoever hangs or outstays a deadline. */
void children_tend(struct children *children, int64_t now);

/* False if `pid` is not one of these. `status` is from waitpid. */
bool children_reap(struct children *children, pid_t pid, int status, int64_t now);

/* Stops the keeper, and replaces nobody from now on. The workers go on accepting. */
void children_supersede(struct children *children);

/* Has the workers stop accepting, and leave when nginx has closed their connections. */
void children_retire(struct children *children, int64_t now);

/* Sends `signal` to all, and replaces none from now on. */
void children_stop(struct children *children, int signal, int64_t now);

bool children_are_ready(const struct children *children);
bool children_are_gone(const struct children *children);
