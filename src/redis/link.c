/*
 * hiredis formats commands, parses replies and makes the socket calls. Its asynchronous API is not
 * used: in version 0.14 it has no timeouts, and it discards a command once sent, although a
 * redirected command has to be sent again.
 */
#include "redis/link.h"

#include "base/clock.h"
#include "redis/lookup.h"
#include "redis/tls.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#define LOOKUP_PAUSE 2
#define MAX_IDLE (30 * SECOND)

struct link {
    const struct link_setup *setup;
    struct address address;
    link_failed *failed;
    void *owner;
    redisContext *context; /* NULL while the host's name is being looked up */
    struct ssl_st *tls;    /* NULL, or the context's */
    struct event *readable;
    struct event *writable;
    struct event *timer;
    struct link_calls calls;
    struct link_call *unwritten; /* the first of the calls that hiredis has not been given yet */
    short awaited;               /* EV_READ or EV_WRITE, if a write has to wait for the server */
    int64_t deadline;            /* for the server's next sign of life, while written calls wait */
    bool is_dispatching;
    bool is_closed;
};

static void destroy(struct link *link)
{
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->timer);
    redisFree(link->context);
    free(link);
}

static void end_calls(struct link *link)
{
    link->is_closed = true;
    for (struct link_call *call; (call = TAILQ_FIRST(&link->calls));) {
        TAILQ_REMOVE(&link->calls, call, queue);
        call->done(call, link, NULL);
    }
}

void link_close(struct link *link)
{
    if (link->is_closed)
        return;
    end_calls(link);
    if (!link->is_dispatching)
        destroy(link);
}

static void give_up(struct link *link, const char *reason)
{
    link->failed(link->owner, link, reason);
    end_calls(link);
}

static void deliver(struct link *link, redisReply *reply)
{
    struct link_call *call = TAILQ_FIRST(&link->calls);
    if (call != link->unwritten) {
        TAILQ_REMOVE(&link->calls, call, queue);
        call->done(call, link, reply);
        return;
    }
    give_up(link, reply->type == REDIS_REPLY_ERROR ? reply->str : "a reply to no command");
    freeReplyObject(reply);
}

/* Moves the deadline but not a running timer. If that fires early, check_deadline sets it again. */
static void restart_deadline(struct link *link)
{
    link->deadline = clock_steady() + link->setup->config->timeout;
    if (!evtimer_pending(link->timer, NULL))
        event_add(link->timer, CLOCK_TIMEVAL(link->setup->config->timeout));
}

static void read_replies(struct link *link)
{
    void *reply = NULL;
    restart_deadline(link);
    if (redisBufferRead(link->context) != REDIS_OK)
        return;
    while (!link->is_closed && redisGetReplyFromReader(link->context, &reply) == REDIS_OK && reply)
        deliver(link, reply);
}

/* The deadline restarts when the oldest call is written, and when a blocked write can continue. */
static void write_commands(struct link *link)
{
    bool restarts = link->awaited || link->unwritten == TAILQ_FIRST(&link->calls);
    for (; link->unwritten; link->unwritten = TAILQ_NEXT(link->unwritten, queue))
        redisAppendFormattedCommand(link->context, link->unwritten->command.data,
                                    link->unwritten->command.length);
    int is_done = 0;
    if (redisBufferWrite(link->context, &is_done) != REDIS_OK)
        return;
    link->awaited = is_done ? 0 : tls_awaits_server(link->tls) ? EV_READ : EV_WRITE;
    if (link->awaited == EV_WRITE)
        event_add(link->writable, NULL);
    if (restarts)
        restart_deadline(link);
}

/*
 * Fails the link if the server has been silent past the deadline. The socket is polled first,
 * because this process may only have been too busy to read the reply.
 */
static void check_deadline(struct link *link)
{
    if (TAILQ_FIRST(&link->calls) == link->unwritten)
        return;
    struct pollfd socket = {link->context->fd,
                            link->awaited == EV_WRITE ? POLLIN | POLLOUT : POLLIN, 0};
    int64_t left = link->deadline - clock_steady();
    if (left > 0 || poll(&socket, 1, 0) > 0)
        event_add(link->timer, CLOCK_TIMEVAL(MAX(left, 0)));
    else
        give_up(link, "no reply in time");
}

static void on_event(evutil_socket_t socket, short what, void *argument);

static void connect_to(struct link *link, const char *host)
{
    const struct redis_config *config = link->setup->config;
    int port = link->address.port;
    link->context =
        must_have(port ? redisConnectNonBlock(host, port) : redisConnectUnixNonBlock(host));
    if (config->tls_ca && !link->context->err)
        link->tls = tls_start(link->context, link->setup->tls,
                              config->tls_name ? config->tls_name : link->address.host);
    int socket = link->context->err ? -1 : link->context->fd;
    event_assign(link->readable, link->setup->loop, socket, EV_READ | EV_PERSIST, on_event, link);
    event_assign(link->writable, link->setup->loop, socket, EV_WRITE, on_event, link);
    if (socket >= 0) {
        /* hiredis 1.x sets this only on a socket that blocks. */
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        event_add(link->readable, NULL);
    }
    event_active(link->writable, EV_WRITE, 0);
}

/*
 * Connects once the name lookup has ended. If the lookup misses the deadline, the address from the
 * previous lookup is used.
 */
static void await_lookup(struct link *link)
{
    struct lookup lookup = lookup_host(link->address.host, false);
    if (lookup.is_running && clock_steady() < link->deadline)
        event_add(link->timer, CLOCK_TIMEVAL(LOOKUP_PAUSE));
    else if (*lookup.ip)
        connect_to(link, lookup.ip);
    else
        give_up(link, lookup.is_running ? "its name was not looked up in time"
                                        : gai_strerror(lookup.status));
}

static void on_event(UNUSED evutil_socket_t socket, short what, void *argument)
{
    struct link *link = argument;
    link->is_dispatching = true;
    if (!link->context)
        await_lookup(link);
    else if (what & (EV_WRITE | link->awaited))
        write_commands(link);
    else if (what & EV_READ)
        read_replies(link);
    else
        check_deadline(link);
    if (!link->is_closed && link->context && link->context->err) {
        tls_explain(link->tls, link->context);
        give_up(link, link->context->errstr);
    }
    link->is_dispatching = false;
    if (link->is_closed)
        destroy(link);
}

struct link *link_new(const struct link_setup *setup, const struct address *address,
                      link_failed *failed, void *owner)
{
    struct link *link = NEW(struct link, 1);
    *link = (struct link){setup, *address, failed, .owner = owner};
    TAILQ_INIT(&link->calls);
    link->readable = must_have(evtimer_new(setup->loop, on_event, link));
    link->writable = must_have(evtimer_new(setup->loop, on_event, link));
    link->timer = must_have(evtimer_new(setup->loop, on_event, link));
    bool is_ip = strchr(address->host, ':') || inet_addr(address->host) != INADDR_NONE;
    if (setup->may_block || !address->port || is_ip) {
        connect_to(link, address->host);
    } else {
        lookup_host(address->host, true);
        link->deadline = clock_steady() + setup->config->timeout;
        event_add(link->timer, CLOCK_TIMEVAL(LOOKUP_PAUSE));
    }
    return link;
}

void link_send(struct link *link, struct link_call *call)
{
    assert(!link->is_closed);
    TAILQ_INSERT_TAIL(&link->calls, call, queue);
    link->unwritten = link->unwritten ? link->unwritten : call;
    if (link->context && !link->awaited)
        event_active(link->writable, EV_WRITE, 0);
}

struct own_call {
    struct link_call call;
    link_reply_handler *handler;
    void *argument;
};

static void on_reply(struct link_call *call, struct link *link, redisReply *reply)
{
    struct own_call *own_call = CONTAINER_OF(call, struct own_call, call);
    if (reply && own_call->handler)
        own_call->handler(own_call->argument, link, reply);
    freeReplyObject(reply);
    redisFreeCommand((char *)call->command.data);
    free(own_call);
}

void link_ask(struct link *link, link_reply_handler *handler, void *argument, const char *format,
              ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);

    struct own_call *own_call = NEW(struct own_call, 1);
    *own_call = (struct own_call){
        {.command = {must_have(command), (size_t)length}, .done = on_reply}, handler, argument};
    link_send(link, &own_call->call);
}

void link_log_in(struct link *link, const char *user, const char *password,
                 link_reply_handler *handler, void *argument)
{
    if (user)
        link_ask(link, handler, argument, "AUTH %s %s", user, password ? password : "");
    else if (password)
        link_ask(link, handler, argument, "AUTH %s", password);
}

struct span link_login_error(const redisReply *reply)
{
    return span_trim((struct span){reply->str, strcspn(reply->str, "'`\"")});
}

bool link_is_idle(const struct link *link)
{
    int64_t heard_at = link->deadline - link->setup->config->timeout;
    return TAILQ_EMPTY(&link->calls) && clock_steady() - heard_at > MAX_IDLE;
}

const struct address *link_address(const struct link *link)
{
    return &link->address;
}
