#include "redis/tls.h"

#ifdef HAVE_REDIS_TLS

#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>

/* With no callback, OpenSSL would ask the terminal for an encrypted key's passphrase. */
static int give_no_passphrase(UNUSED char *text, UNUSED int size, UNUSED int writes,
                              UNUSED void *argument)
{
    return -1;
}

/* hiredis's own SSL context is not used, because it checks no host name. */
struct tls_files tls_load(const struct redis_config *config)
{
    if (!config->tls_ca)
        return (struct tls_files){0};
    struct tls_files files = {.context = must_have(SSL_CTX_new(TLS_client_method()))};
    const char *key = config->tls_key ? config->tls_key : config->tls_cert;
    SSL_CTX_set_default_passwd_cb(files.context, give_no_passphrase);
    if (!SSL_CTX_load_verify_locations(files.context, config->tls_ca, NULL))
        files.problem = "tls_ca holds no certificate in PEM";
    else if (config->tls_cert &&
             !SSL_CTX_use_certificate_chain_file(files.context, config->tls_cert))
        files.problem = "tls_cert holds no certificate in PEM";
    else if (key && !(SSL_CTX_use_PrivateKey_file(files.context, key, SSL_FILETYPE_PEM) &&
                      SSL_CTX_check_private_key(files.context)))
        files.problem = "tls_key has to be the key of tls_cert, in PEM with no passphrase, and "
                        "readable by the service's user";
    return files;
}

void tls_unload(struct tls_files files)
{
    SSL_CTX_free(files.context);
}

struct ssl_st *tls_start(redisContext *context, struct tls_files files, const char *name)
{
    if (files.problem) {
        context->err = REDIS_ERR_OTHER;
        snprintf(context->errstr, sizeof context->errstr, "%s", files.problem);
        return NULL;
    }
    SSL *tls = must_have(SSL_new(files.context));
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name)) {
        SSL_set1_host(tls, name);
        SSL_set_tlsext_host_name(tls, name);
    }
    if (redisInitiateSSL(context, tls) == REDIS_OK)
        return tls;
    tls_explain(tls, context);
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

#endif
