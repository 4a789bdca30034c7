/* The socket that nginx connects to. FCGX_OpenSocket would exit on failure, and unlink anything. */
#pragma once

#include "config/config.h"
#include "server/account.h"

/* A listening socket that does not block, or -1. A Unix socket is given to `owner`. */
int listener_open(const struct server_config *config, const struct account *owner,
                  struct error *error);

/* A blocking connection to a running node, or -1. */
int listener_connect(const struct address *address, struct error *error);

void listener_close(int listener, const struct server_config *config);
