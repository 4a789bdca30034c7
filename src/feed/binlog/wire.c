#include "feed/binlog/wire.h"

#include "feed/binlog/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <sodium.h>
#include <unistd.h>

#ifdef MARIADB_PACKAGE_VERSION
#include <mariadb_rpl.h>
#endif

#define PIECE_SIZE (64 << 10)

/* A message is a run of packets, each after its length and number. All but the last are full. */
#define PACKET_HEADER_SIZE 4
#define FULL_PACKET 0xFFFFFF

/* A message's first byte. Any other means the end of the stream. */
#define MESSAGE_EVENT 0
#define MESSAGE_ERROR 0xFF

struct wire {
    MYSQL *mysql;
#ifndef MARIADB_PACKAGE_VERSION
    MYSQL_RPL request;
#endif
    bool is_direct; /* the bytes are read here, not by the library */
    SSL *tls;       /* NULL for plain text */
    int socket;
    int timeout;

    bool has_ended;
    unsigned code;
    struct error error;

    size_t left;      /* of the current packet */
    bool is_full;     /* the current packet is, so its message goes on in the next */
    struct span rest; /* what has been received, and not taken yet */
    char buffer[2 * PIECE_SIZE];
};

/* Neither library shows its SSL object. But OpenSSL reports each one that is made or freed. */
static _Thread_local SSL *latest_tls;

static void on_new_tls(void *tls, UNUSED void *data, UNUSED CRYPTO_EX_DATA *all, UNUSED int index,
                       UNUSED long number, UNUSED void *argument)
{
    latest_tls = tls;
}

static void on_free_tls(void *tls, UNUSED void *data, UNUSED CRYPTO_EX_DATA *all, UNUSED int index,
                        UNUSED long number, UNUSED void *argument)
{
    if (latest_tls == tls)
        latest_tls = NULL;
}

static void observe_tls(void)
{
    SSL_get_ex_new_index(0, NULL, on_new_tls, NULL, on_free_tls);
}

void wire_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, observe_tls);
}

/*
 * The server disconnects a binlog reader when another uses the same server id. So the id is random,
 * with the top bit set, which real servers seldom have.
 */
static unsigned new_server_id(void)
{
    return randombytes_random() | 1U << 31;
}

#ifdef MARIADB_PACKAGE_VERSION
static bool request_events(struct wire *wire, const char *file, uint64_t offset)
{
    MARIADB_RPL *request = must_have(mariadb_rpl_init(wire->mysql));
    mariadb_rpl_optionsv(request, MARIADB_RPL_FILENAME, file, strlen(file));
    mariadb_rpl_optionsv(request, MARIADB_RPL_START, (unsigned long)offset);
    mariadb_rpl_optionsv(request, MARIADB_RPL_SERVER_ID, new_server_id());
    bool is_sent = mariadb_rpl_open(request) == 0;
    mariadb_rpl_close(request);
    return is_sent;
}

/* mariadb_rpl_fetch would also decode each event, and it misreads some of MySQL's. */
static struct span fetch_message(struct wire *wire)
{
    unsigned long length = mysql_net_read_packet(wire->mysql);
    return mysql_errno(wire->mysql) || length > UINT32_MAX - 1
               ? SPAN("")
               : (struct span){(const char *)wire->mysql->net.read_pos, length};
}
#else
static bool request_events(struct wire *wire, const char *file, uint64_t offset)
{
    wire->request =
        (MYSQL_RPL){.file_name = file, .start_position = offset, .server_id = new_server_id()};
    return mysql_binlog_open(wire->mysql, &wire->request) == 0;
}

static struct span fetch_message(struct wire *wire)
{
    return mysql_binlog_fetch(wire->mysql, &wire->request)
               ? SPAN("")
               : (struct span){(const char *)wire->request.buffer, wire->request.size};
}
#endif

static bool end(struct wire *wire, unsigned code, struct span why)
{
    wire->has_ended = true;
    wire->code = code;
    return failure(&wire->error, "%.*s",
                   SPAN_FORMAT(why.length ? why : SPAN("the server has ended the stream")));
}

static void end_by_library(struct wire *wire)
{
    end(wire, mysql_errno(wire->mysql), span_of(mysql_error(wire->mysql)));
}

struct wire *wire_open(const struct session *session, const char *file, uint64_t offset,
                       int64_t timeout)
{
    struct wire *wire = NEW(struct wire, 1);
    wire->mysql = session->mysql;
    wire->socket = session_socket(session);
    wire->timeout = (int)timeout;
    wire->rest.data = wire->buffer;
    wire->tls = latest_tls && SSL_get_fd(latest_tls) == wire->socket ? latest_tls : NULL;
    wire->is_direct = !wire->tls == !mysql_get_ssl_cipher(wire->mysql);
    wire->mysql->net.max_packet_size = WIRE_MAX_WHOLE;
    if (!request_events(wire, file, offset))
        end_by_library(wire);
    else if (wire->is_direct)
        fcntl(wire->socket, F_SETFL, fcntl(wire->socket, F_GETFL) | O_NONBLOCK);
    return wire;
}

/* Returns how many bytes were there. With none, `*wanted` is what to poll for, or 0 at the end. */
static size_t receive(const struct wire *wire, char *into, size_t room, short *wanted)
{
    if (!wire->tls) {
        ssize_t length = read(wire->socket, into, room);
        *wanted = length < 0 && (errno == EAGAIN || errno == EINTR) ? POLLIN : 0;
        return (size_t)MAX(length, 0);
    }
    ERR_clear_error();
    int length = SSL_read(wire->tls, into, (int)room);
    int problem = SSL_get_error(wire->tls, length);
    *wanted = problem == SSL_ERROR_WANT_READ    ? POLLIN
              : problem == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                : 0;
    return (size_t)MAX(length, 0);
}

/* Waits until `wire->rest` has `length` bytes, which is at most PIECE_SIZE. */
static bool fill(struct wire *wire, size_t length)
{
    struct span *rest = &wire->rest;
    if (rest->length < length)
        rest->data = memmove(wire->buffer, rest->data, rest->length);
    while (rest->length < length) {
        struct pollfd ready = {.fd = wire->socket};
        size_t count = receive(wire, wire->buffer + rest->length,
                               sizeof wire->buffer - rest->length, &ready.events);
        rest->length += count;
        if (!count && !ready.events)
            return end(wire, 0, SPAN("the connection has been closed"));
        if (!count && poll(&ready, 1, wire->timeout) == 0)
            return end(wire, 0, SPAN("the server has been silent for [mysql] timeout"));
    }
    return true;
}

/* Takes the next piece of a message, and says whether it is the message's first. */
static bool take_piece(struct wire *wire, struct span *piece, bool *is_first)
{
    *is_first = false;
    while (!wire->left) {
        if (!fill(wire, PACKET_HEADER_SIZE))
            return false;
        struct bytes header = {span_take_front(&wire->rest, PACKET_HEADER_SIZE), false};
        *is_first = !wire->is_full;
        wire->left = bytes_little(&header, 3);
        wire->is_full = wire->left == FULL_PACKET;
    }
    size_t length = MIN(wire->left, PIECE_SIZE);
    if (!fill(wire, length))
        return false;
    wire->left -= length;
    *piece = span_take_front(&wire->rest, length);
    return true;
}

static void end_by_message(struct wire *wire, struct bytes message)
{
    if (bytes_little(&message, 1) != MESSAGE_ERROR) {
        end(wire, 0, SPAN(""));
        return;
    }
    unsigned code = (unsigned)bytes_little(&message, 2);
    if (span_take(&message.rest, SPAN("#")))
        bytes_take(&message, strlen("HY000"));
    end(wire, code, message.rest);
}

struct span wire_read(struct wire *wire)
{
    struct span piece = SPAN("");
    bool is_first = true;
    if (wire->has_ended || (wire->is_direct && !take_piece(wire, &piece, &is_first)))
        return SPAN("");
    if (!wire->is_direct && !(piece = fetch_message(wire)).length)
        end_by_library(wire);
    else if (is_first && !span_take(&piece, (struct span){&(char){MESSAGE_EVENT}, 1}))
        end_by_message(wire, (struct bytes){piece, false});
    return wire->has_ended ? SPAN("") : piece;
}

unsigned wire_close(struct wire *wire, struct error *error)
{
    if (!wire->has_ended)
        end(wire, 0, SPAN(""));
    unsigned code = wire->code;
    *error = wire->error;
    free(wire);
    return code;
}
