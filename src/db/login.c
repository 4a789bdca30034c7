#include "db/login.h"

#include <errmsg.h>
#include <sys/socket.h>

#define NO_TLS "the server offers no TLS, and [mysql] requires it"

struct attempt {
    const struct mysql_config *config;
    bool needs_tls;
    bool asks_for_tls;
    bool lacks_tls; /* TLS was needed, and the server's greeting offered none */
    char greeting[512];
    size_t length; /* how many bytes of the greeting have been read */
};

#ifdef MARIADB_PACKAGE_VERSION

/*
 * Connector/C takes "TLS was asked for" to mean "TLS is on". If the server offers none, it goes on
 * in plain text, and then gives caching_sha2_password the bare password. Its only option against
 * that also verifies the certificate, which most servers make for themselves. So the greeting is
 * read here as it arrives, before the library replies, through the hook that the library exports
 * for its tracing plugin. A separate connection to ask would count as a failed login.
 */
int ma_pvio_register_callback(my_bool registers,
                              void (*callback)(int is_write, MYSQL *mysql,
                                               const unsigned char *bytes, size_t length));

/* The plugins allowed without TLS. Others, such as PAM's and LDAP's, send the bare password. */
#define PLUGINS_FOR_PLAIN_TEXT                                                                     \
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec,auth_"      \
    "gssapi_client"

/* After the server's version come the connection's id, a part of the salt, and a filler. */
#define CAPABILITIES_AT (4 + 8 + 1)

static _Thread_local struct attempt *awaiting_greeting;

static void do_without_tls(MYSQL *mysql, const struct mysql_config *config)
{
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){false});
    if (config->address.port)
        mysql_options(mysql, MARIADB_OPT_RESTRICTED_AUTH, PLUGINS_FOR_PLAIN_TEXT);
}

/* False while too little has been read to tell. */
static bool read_greeting(const struct attempt *attempt, bool *offers_tls)
{
    struct span rest = {attempt->greeting, attempt->length};
    span_take_front(&rest, MIN(rest.length, 4)); /* the packet's header */
    /* An error comes in place of protocol 10's greeting, and the library reports that. */
    *offers_tls = rest.length && rest.data[0] == (char)0xFF;
    span_cut(&rest, '\0');
    if (*offers_tls || rest.length < CAPABILITIES_AT + 2)
        return *offers_tls || attempt->length == sizeof attempt->greeting;
    *offers_tls = (unsigned char)rest.data[CAPABILITIES_AT + 1] & CLIENT_SSL >> 8;
    return true;
}

static void on_traffic(int is_write, MYSQL *mysql, const unsigned char *bytes, size_t length)
{
    struct attempt *attempt = awaiting_greeting;
    if (!attempt || is_write || (ssize_t)length <= 0)
        return;
    length = MIN(length, sizeof attempt->greeting - attempt->length);
    memcpy(attempt->greeting + attempt->length, bytes, length);
    attempt->length += length;
    bool offers_tls = false;
    if (!read_greeting(attempt, &offers_tls))
        return;
    awaiting_greeting = NULL;
    attempt->lacks_tls = attempt->needs_tls && !offers_tls;
    if (attempt->lacks_tls)
        shutdown(mysql_get_socket(mysql), SHUT_RDWR);
    else if (!offers_tls)
        do_without_tls(mysql, attempt->config);
}

void login_start(void)
{
    ma_pvio_register_callback(true, on_traffic);
}

void login_stop(void)
{
    ma_pvio_register_callback(false, on_traffic);
}

/* Every option is set, because the library's defaults change between releases. */
static void begin(MYSQL *mysql, struct attempt *attempt)
{
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){true});
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){attempt->config->tls_ca != NULL});
    if (attempt->asks_for_tls)
        awaiting_greeting = attempt;
    else
        do_without_tls(mysql, attempt->config);
}

static void end(void)
{
    awaiting_greeting = NULL;
}

#else

void login_start(void)
{
}

void login_stop(void)
{
}

static void begin(MYSQL *mysql, struct attempt *attempt)
{
    unsigned mode = attempt->config->tls_ca ? SSL_MODE_VERIFY_IDENTITY
                    : attempt->needs_tls    ? SSL_MODE_REQUIRED
                    : attempt->asks_for_tls ? SSL_MODE_PREFERRED
                                            : SSL_MODE_DISABLED;
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &mode);
    /* Without TLS, caching_sha2_password needs the server's public key. */
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
}

static void end(void)
{
}

#endif

static bool try_login(MYSQL **made, struct attempt *attempt, unsigned timeout)
{
    const struct mysql_config *config = attempt->config;
    const struct address *address = &config->address;
    unsigned protocol = address->port ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
    MYSQL *mysql = *made = must_have(mysql_init(NULL));
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout);
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &timeout);
    mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &timeout);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (config->tls_ca)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, config->tls_ca);
    begin(mysql, attempt);
    bool is_in = mysql_real_connect(mysql, address->port ? address->host : NULL, config->user,
                                    config->password ? config->password : "", config->database,
                                    (unsigned)address->port, address->port ? NULL : address->host,
                                    CLIENT_FOUND_ROWS);
    end();
    return is_in;
}

bool login_connect(MYSQL **mysql, const struct mysql_config *config, unsigned timeout,
                   unsigned *code, struct error *error)
{
    bool needs_tls = config->tls_ca || config->tls == TLS_REQUIRED;
    bool prefers_tls = !needs_tls && config->tls == TLS_PREFERRED && config->address.port;
    struct attempt attempt = {config, needs_tls, .asks_for_tls = needs_tls || prefers_tls};
    bool is_in = try_login(mysql, &attempt, timeout);
    /* An old server may offer only versions of TLS that this machine no longer takes. */
    if (!is_in && prefers_tls && mysql_errno(*mysql) == CR_SSL_CONNECTION_ERROR) {
        mysql_close(*mysql);
        is_in = try_login(mysql, &(struct attempt){.config = config}, timeout);
    }
    *code = 0;
    /* Over a Unix socket, Connector/C 3.4 leaves TLS out although the server offers it. */
    if (attempt.lacks_tls || (is_in && needs_tls && !mysql_get_ssl_cipher(*mysql)))
        return failure(error, NO_TLS);
    *code = mysql_errno(*mysql);
    /* The library's own message has stray bytes where the plugin's name should be. */
    if (strstr(mysql_error(*mysql), "restricted"))
        return failure(error, "the account's authentication plugin, such as mysql_clear_password, "
                              "would send the password in clear; it needs TLS or a Unix socket");
    return is_in || failure(error, "%s", mysql_error(*mysql));
}
