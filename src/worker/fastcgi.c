/*
 * libfcgi expects to own one connection at a time. Here each connection has its own FCGX_Request,
 * which is given to libfcgi only when the socket is readable. This requires setting `ipcFd` and
 * `keepConnection`, which libfcgi's header calls private; no other file touches them.
 *
 * libfcgi's reads and writes block. nginx buffers whole requests and responses, so the waits are
 * short, and SOCKET_TIMEOUT bounds them if nginx stalls. A body that may not fit in the socket is
 * written a piece at a time, whenever the socket has room and the request has its turn.
 */
#include "worker/fastcgi.h"

#include "base/clock.h"
#include "base/log.h"
#include "entity/body.h"

#include <errno.h>
#include <fastcgi.h>
#include <fcgiapp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_TIMEOUT 500

/* How long nginx may leave a large response unread. */
#define UNREAD_TIMEOUT (2 * SECOND)

struct connection {
    struct fastcgi *fastcgi;
    FCGX_Request fcgi;
    struct event *readable;
    struct buf body; /* a large response's, while it is being sent */
    struct span unsent;
    bool is_busy;
    bool is_read_paused;
    struct request request;
    LIST_ENTRY(connection) all;
};

struct fastcgi {
    struct worker *worker;
    struct event *acceptor; /* NULL once it has stopped accepting */
    LIST_HEAD(, connection) connections;
    size_t connection_count;
    bool closes_idle;
};

static void connection_close(struct connection *connection)
{
    event_free(connection->readable);
    FCGX_Free(&connection->fcgi, connection->fcgi.ipcFd >= 0);
    LIST_REMOVE(connection, all);
    connection->fastcgi->connection_count--;
    buf_free(&connection->request.body);
    buf_free(&connection->request.id);
    buf_free(&connection->request.label);
    free(connection);
}

/*
 * Ends the request in a way that makes nginx close the keep-alive connection. If the worker closed
 * the connection itself, a POST that nginx had just sent on it would fail. nginx reuses a
 * connection only if nothing follows END_REQUEST, so an empty STDERR record is sent after it. The
 * records must go out in one write, which libfcgi cannot be made to do.
 */
static bool end_last_request(FCGX_Request *fcgi)
{
    unsigned char high = (unsigned char)(fcgi->requestId >> 8);
    unsigned char low = (unsigned char)fcgi->requestId;
    const struct {
        FCGI_Header end_of_output;
        FCGI_EndRequestRecord end_of_request;
        FCGI_Header surplus;
    } records = {
        {FCGI_VERSION_1, FCGI_STDOUT, high, low, .contentLengthB0 = 0},
        {{FCGI_VERSION_1, FCGI_END_REQUEST, high, low,
          .contentLengthB0 = sizeof(FCGI_EndRequestBody)},
         {.protocolStatus = FCGI_REQUEST_COMPLETE}},
        {FCGI_VERSION_1, FCGI_STDERR, high, low, .contentLengthB0 = 0},
    };
    return !FCGX_FFlush(fcgi->out) &&
           write(fcgi->ipcFd, &records, sizeof records) == (ssize_t)sizeof records;
}

/* Replaces FCGX_Finish_r, which may close the socket while the event loop still watches it. */
static bool end_request(FCGX_Request *fcgi)
{
    return !FCGX_FClose(fcgi->err) && !FCGX_FClose(fcgi->out);
}

/* Ends the request. Unless its response `is_whole`, the connection is closed. */
static void conclude(struct connection *connection, bool is_whole)
{
    struct request *request = &connection->request;
    FCGX_Request *fcgi = &connection->fcgi;
    bool is_last = !connection->fastcgi->acceptor && fcgi->keepConnection;
    bool keeps_alive =
        is_whole && (is_last ? end_last_request(fcgi) : end_request(fcgi)) && fcgi->keepConnection;
    FCGX_Free(fcgi, false);
    turns_end(&request->worker->turns, &request->turn);
    buf_free(&connection->body);
    buf_clear(&request->body);
    buf_clear(&request->label);
    connection->is_busy = false;
    if (!keeps_alive || connection->fastcgi->closes_idle) {
        connection_close(connection);
    } else if (connection->is_read_paused) {
        connection->is_read_paused = false;
        event_add(connection->readable, NULL);
    }
}

static bool put(struct connection *connection, struct span bytes)
{
    return FCGX_PutStr(bytes.data, (int)bytes.length, connection->fcgi.out) >= 0;
}

static void await_room(struct connection *connection);

static void send_piece(struct turn *turn)
{
    struct connection *connection = CONTAINER_OF(turn, struct connection, request.turn);
    struct span *unsent = &connection->unsent;
    bool is_sent = put(connection, span_take_front(unsent, MIN(unsent->length, TURN_BYTES)));
    if (is_sent && unsent->length)
        await_room(connection);
    else
        conclude(connection, is_sent);
}

static void on_writable(UNUSED evutil_socket_t socket, short what, void *argument)
{
    struct connection *connection = argument;
    struct request *request = &connection->request;
    if (what & EV_WRITE)
        turns_wait(&request->worker->turns, &request->turn, send_piece, false);
    else
        conclude(connection, false);
}

static void await_room(struct connection *connection)
{
    if (event_base_once(connection->fastcgi->worker->loop, connection->fcgi.ipcFd, EV_WRITE,
                        on_writable, connection, CLOCK_TIMEVAL(UNREAD_TIMEOUT)))
        abort();
}

/* With no memory left to hold it in, even a large body is written at once. */
void fastcgi_finish(struct request *request, struct span head, struct span body)
{
    struct connection *connection = CONTAINER_OF(request, struct connection, request);
    struct worker *worker = request->worker;
    bool is_sent = put(connection, head);
    if (!is_sent || body.length <= TURN_BYTES ||
        !turns_hold(&worker->turns, &request->turn, body.length)) {
        conclude(connection, is_sent && put(connection, body));
        return;
    }
    if (body.data == worker->reply_body.data) {
        connection->body = worker->reply_body;
        worker->reply_body = (struct buf){0};
    } else {
        buf_add(&connection->body, body);
    }
    connection->unsent = (struct span){connection->body.data, body.length};
    await_room(connection);
}

static void read_parameters(struct request *request, char **parameters)
{
    request->method = request->path = request->raw_uri = request->query = SPAN("");
    request->authorization = request->if_none_match = request->if_match = SPAN("");
    request->is_from_command = request->opens_page = request->is_private = false;
    for (; *parameters; parameters++) {
        struct span text = span_of(*parameters);
        if (span_take(&text, SPAN("REQUEST_METHOD=")))
            request->method = text;
        else if (span_take(&text, SPAN("DOCUMENT_URI=")))
            request->path = text;
        else if (span_take(&text, SPAN("REQUEST_URI=")))
            request->raw_uri = text;
        else if (span_take(&text, SPAN("QUERY_STRING=")))
            request->query = text;
        else if (span_take(&text, SPAN("HTTP_AUTHORIZATION=")))
            request->authorization = text;
        else if (span_take(&text, SPAN("HTTP_IF_NONE_MATCH=")))
            request->if_none_match = text;
        else if (span_take(&text, SPAN("HTTP_IF_MATCH=")))
            request->if_match = text;
        else if (span_take(&text, SPAN("SHOPCACHE_OPENS=")))
            request->opens_page = span_take(&text, SPAN("1")) || span_is_word(text, "document");
        else if (span_take(&text, SPAN(FASTCGI_COMMAND_PARAMETER "=")))
            request->is_from_command = true;
    }
}

/* Reads the whole body even if it is too large, or the rest would be parsed as the next request. */
static void read_body(struct request *request, FCGX_Stream *in)
{
    char chunk[8192];
    request->is_body_too_large = false;
    for (int length = sizeof chunk; length == sizeof chunk;) {
        length = FCGX_GetStr(chunk, sizeof chunk, in);
        request->is_body_too_large |= request->body.length + (size_t)length > BODY_MAX_BYTES;
        if (length && !request->is_body_too_large)
            buf_add(&request->body, (struct span){chunk, (size_t)length});
    }
}

static void on_readable(UNUSED evutil_socket_t socket, UNUSED short what, void *argument)
{
    struct connection *connection = argument;
    FCGX_Request *fcgi = &connection->fcgi;
    /*
     * Activity during a request means that nginx has given up on the request. The handler still
     * uses it, so stop watching the socket until fastcgi_finish.
     */
    if (connection->is_busy) {
        connection->is_read_paused = true;
        event_del(connection->readable);
        return;
    }
    connection->request.arrived = clock_micros();
    /* After a failure libfcgi has closed the socket. A success may still lack parameters. */
    if (FCGX_Accept_r(fcgi) < 0 || FCGX_GetError(fcgi->in)) {
        connection_close(connection);
        return;
    }
    read_parameters(&connection->request, fcgi->envp);
    read_body(&connection->request, fcgi->in);
    if (FCGX_GetError(fcgi->in)) {
        connection_close(connection);
        return;
    }
    connection->is_busy = true;
    connection->fastcgi->worker->handler(&connection->request);
}

static void connection_open(struct fastcgi *fastcgi, int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, CLOCK_TIMEVAL(SOCKET_TIMEOUT),
               sizeof(struct timeval));
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, CLOCK_TIMEVAL(SOCKET_TIMEOUT),
               sizeof(struct timeval));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct connection *connection = NEW(struct connection, 1);
    connection->fastcgi = fastcgi;
    connection->request.worker = fastcgi->worker;
    FCGX_InitRequest(&connection->fcgi, -1, 0);
    connection->fcgi.ipcFd = socket;
    connection->fcgi.keepConnection = 1;
    FCGX_Detach(&connection->fcgi); /* or closing would linger for up to two seconds */
    connection->readable = must_have(
        event_new(fastcgi->worker->loop, socket, EV_READ | EV_PERSIST, on_readable, connection));
    event_add(connection->readable, NULL);
    LIST_INSERT_HEAD(&fastcgi->connections, connection, all);
    fastcgi->connection_count++;
}

/* Accepts one connection at a time, so that the other workers get their share. */
static void on_acceptable(evutil_socket_t listener, UNUSED short what, void *argument)
{
    struct fastcgi *fastcgi = argument;
    bool is_full = fastcgi->connection_count == FASTCGI_MAX_CONNECTIONS;
    int socket = is_full ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0) {
        connection_open(fastcgi, socket);
    } else if (is_full || (errno != EAGAIN && errno != ECONNABORTED)) {
        log_seldom("leaving new connections to wait, with %zu open: %s", fastcgi->connection_count,
                   is_full ? "that is the limit for a worker" : strerror(errno));
        event_del(fastcgi->acceptor);
    }
}

void fastcgi_tick(struct fastcgi *fastcgi)
{
    if (fastcgi->acceptor)
        event_add(fastcgi->acceptor, NULL);
}

struct fastcgi *fastcgi_new(struct worker *worker, int listener)
{
    if (FCGX_Init() != 0)
        abort();
    struct fastcgi *fastcgi = NEW(struct fastcgi, 1);
    fastcgi->worker = worker;
    fastcgi->acceptor =
        must_have(event_new(worker->loop, listener, EV_READ | EV_PERSIST, on_acceptable, fastcgi));
    return fastcgi;
}

void fastcgi_free(struct fastcgi *fastcgi)
{
    assert(fastcgi_has_drained(fastcgi));
    free(fastcgi);
}

void fastcgi_stop_accepting(struct fastcgi *fastcgi)
{
    if (!fastcgi->acceptor)
        return;
    int listener = event_get_fd(fastcgi->acceptor);
    event_free(fastcgi->acceptor);
    fastcgi->acceptor = NULL;
    close(listener);
}

void fastcgi_close_idle(struct fastcgi *fastcgi)
{
    fastcgi_stop_accepting(fastcgi);
    fastcgi->closes_idle = true;
    struct connection *next = NULL;
    for (struct connection *each = LIST_FIRST(&fastcgi->connections); each; each = next) {
        next = LIST_NEXT(each, all);
        struct pollfd has_request = {each->fcgi.ipcFd, POLLIN, 0};
        if (!each->is_busy && poll(&has_request, 1, 0) == 0)
            connection_close(each);
    }
}

bool fastcgi_has_drained(const struct fastcgi *fastcgi)
{
    return !fastcgi->acceptor && !fastcgi->connection_count;
}
