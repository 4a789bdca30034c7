/* TLS for a link, in builds whose hiredis has it. Other builds refuse the setting. */
#pragma once

#include "base/base.h"
#include "config/config.h"

#include <hiredis.h>

/* What tls_ca, tls_cert and tls_key hold. All zeros without TLS. */
struct tls_files {
    struct ssl_ctx_st *context;
    const char *problem; /* what is wrong with one of the files, or NULL */
};

/*
 * Reads the files, which blocks. A bad file sets `problem`, and then makes every tls_start fail.
 * Free the result with tls_unload.
 */
struct tls_files tls_load(const struct redis_config *config);
void tls_unload(struct tls_files files);

/*
 * Starts a handshake that verifies the certificate chain and `name`, a host name or IP address.
 * Returns the session, which `context` owns, or NULL with the error in `context`.
 */
struct ssl_st *tls_start(redisContext *context, struct tls_files files, const char *name);

/* Is TLS waiting to read from the server, as in a handshake? False if `tls` is NULL. */
bool tls_awaits_server(const struct ssl_st *tls);

/*
 * If the server's certificate was refused, replaces the error in `context` with the reason, which
 * hiredis leaves out. `tls` may be NULL.
 */
void tls_explain(const struct ssl_st *tls, redisContext *context);

#ifndef HAVE_REDIS_TLS
#define tls_load(config) ((struct tls_files){0})
#define tls_unload(files) (void)0
#define tls_start(context, files, name) (abort(), NULL)
#define tls_awaits_server(tls) false
#define tls_explain(tls, context) (void)0
#endif
