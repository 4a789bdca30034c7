/*
 * The socket that nginx connects to. FCGX_OpenSocket is not used, because it exits on failure and
 * unlinks whatever is at the path.
 */
#pragma once

#include "config/config.h"
#include "server/account.h"

/*
 * Returns a non-blocking socket that listens on [server] listen, or -1 with `error`.
 *
 * A Unix socket gets socket_mode and belongs to `owner`, as does its folder if that has to be
 * created. A socket left by a dead instance is replaced. A live instance's socket, or a file of
 * another kind, is left alone and is an error.
 */
int listener_open(const struct server_config *config, const struct account *owner,
                  struct error *error);

/*
 * Connects to a running node. Returns a blocking socket with 10 s send and receive timeouts, which
 * the caller closes, or -1 with `error`.
 */
int listener_connect(const struct address *address, struct error *error);

/* Closes the listener, and removes a Unix socket's file. */
void listener_close(int listener, const struct server_config *config);
