#include "redis/tls.h"

#ifdef HAVE_REDIS_TLS

#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>

/* Not hiredis's own SSL context, which checks no host name. */
struct ssl_st *tls_start(redisContext *context, const char *authority,
                         const struct address *address)
{
    SSL_CTX *settings = must_have(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    bool has_authority = SSL_CTX_load_verify_locations(settings, authority, NULL);
    SSL *tls = must_have(SSL_new(settings));
    SSL_CTX_free(settings);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), address->host)) {
        SSL_set1_host(tls, address->host);
        SSL_set_tlsext_host_name(tls, address->host);
    }
    if (has_authority && redisInitiateSSL(context, tls) == REDIS_OK)
        return tls;

    if (!context->err) {
        context->err = REDIS_ERR_OTHER;
        snprintf(context->errstr, sizeof context->errstr, "tls_ca holds no certificate in PEM");
    }
    SSL_free(tls);
    return NULL;
}

bool tls_awaits_server(const struct ssl_st *tls)
{
    return tls && SSL_want_read(tls);
}

void tls_explain(const struct ssl_st *tls, redisContext *context)
{
    if (tls && SSL_get_verify_result(tls) != X509_V_OK)
        snprintf(context->errstr, sizeof context->errstr, "certificate verify failed: %s",
                 X509_verify_cert_error_string(SSL_get_verify_result(tls)));
}

#else

struct ssl_st *tls_start(redisContext *context, const char *authority,
                         const struct address *address)
{
    (void)context;
    (void)authority;
    (void)address;
    abort();
}

bool tls_awaits_server(const struct ssl_st *tls)
{
    (void)tls;
    return false;
}

void tls_explain(const struct ssl_st *tls, redisContext *context)
{
    (void)tls;
    (void)context;
}

#endif
