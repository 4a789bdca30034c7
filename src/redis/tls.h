/* TLS for a link, in builds whose hiredis has it. Other builds refuse the setting. */
#pragma once

#include "config/config.h"

#include <hiredis.h>

struct ssl_st;

/* Starts a handshake that verifies the chain and the name. On failure, `context` has the error. */
struct ssl_st *tls_start(redisContext *context, const char *authority,
                         const struct address *address);

/* Is it the server's turn in the handshake? `tls` may be NULL. */
bool tls_awaits_server(const struct ssl_st *tls);

/* Adds to the error in `context` what hiredis leaves out: that a certificate was refused. */
void tls_explain(const struct ssl_st *tls, redisContext *context);
