/*
 * hiredis formats, parses and does the socket calls. Its asynchronous API is not used: in 0.14
 * that has no timeouts, and it forgets a command once sent, which a redirection has to send again.
 */
#include "redis/link.h"

#include "base/clock.h"
#include "redis/tls.h"

struct link {
    const struct redis_config *config;
    struct address address;
    struct link_owner owner;
    redisContext *context;
    struct ssl_st *tls; /* NULL, or the context's */
    bool awaits_handshake;
    struct event *readable;
    struct event *writable;
    struct event *timer;
    struct link_calls calls;
    int64_t deadline; /* for the next sign of life, while calls wait */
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
    link->owner.failed(link->owner.argument, link, reason);
    end_calls(link);
}

static bool is_message(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == 3 &&
           reply->element[0]->type == REDIS_REPLY_STRING &&
           strcmp(reply->element[0]->str, "message") == 0 &&
           reply->element[2]->type == REDIS_REPLY_STRING;
}

static void deliver(struct link *link, redisReply *reply)
{
    struct link_call *call = TAILQ_FIRST(&link->calls);
    if (link->owner.message && is_message(reply)) {
        link->owner.message(link->owner.argument,
                            (struct span){reply->element[2]->str, reply->element[2]->len});
    } else if (call) {
        TAILQ_REMOVE(&link->calls, call, queue);
        call->done(call, link, reply);
        return;
    } else {
        give_up(link, reply->type == REDIS_REPLY_ERROR ? reply->str : "a reply to no command");
    }
    freeReplyObject(reply);
}

static void read_replies(struct link *link)
{
    void *reply = NULL;
    if (redisBufferRead(link->context) != REDIS_OK)
        return;
    while (!link->is_closed && redisGetReplyFromReader(link->context, &reply) == REDIS_OK &&
           reply) {
        link->deadline = clock_steady() + link->config->timeout;
        deliver(link, reply);
    }
}

static void write_commands(struct link *link)
{
    int is_done = 0;
    if (redisBufferWrite(link->context, &is_done) != REDIS_OK)
        return;
    link->awaits_handshake = !is_done && tls_awaits_server(link->tls);
    if (!is_done && !link->awaits_handshake)
        event_add(link->writable, NULL);
}

static void arm_timer(struct link *link)
{
    struct timeval delay = clock_timeval(link->deadline - clock_steady());
    event_add(link->timer, &delay);
}

/* The timer is not moved for each reply: when it rings early, it is set again. */
static void check_deadline(struct link *link)
{
    if (!TAILQ_EMPTY(&link->calls) && clock_steady() >= link->deadline)
        read_replies(link); /* in case it was this process that stood still */
    if (link->is_closed || link->context->err || TAILQ_EMPTY(&link->calls))
        return;
    if (clock_steady() < link->deadline)
        arm_timer(link);
    else
        give_up(link, "no reply in time");
}

static void on_event(evutil_socket_t socket, short what, void *argument)
{
    struct link *link = argument;
    (void)socket;
    link->is_dispatching = true;
    if (what & EV_WRITE || (what & EV_READ && link->awaits_handshake))
        write_commands(link);
    else if (what & EV_READ)
        read_replies(link);
    else
        check_deadline(link);
    if (!link->is_closed && link->context->err) {
        tls_explain(link->tls, link->context);
        give_up(link, link->context->errstr);
    }
    link->is_dispatching = false;
    if (link->is_closed)
        destroy(link);
}

struct link *link_new(struct event_base *loop, const struct redis_config *config,
                      const struct address *address, struct link_owner owner)
{
    struct link *link = NEW(struct link, 1);
    link->config = config;
    link->address = *address;
    link->owner = owner;
    TAILQ_INIT(&link->calls);
    link->context = must_have(address->port ? redisConnectNonBlock(address->host, address->port)
                                            : redisConnectUnixNonBlock(address->host));
    if (config->tls_ca && !link->context->err)
        link->tls = tls_start(link->context, config->tls_ca, address);
    int socket = link->context->err ? -1 : link->context->fd;
    link->readable = must_have(event_new(loop, socket, EV_READ | EV_PERSIST, on_event, link));
    link->writable = must_have(event_new(loop, socket, EV_WRITE, on_event, link));
    link->timer = must_have(evtimer_new(loop, on_event, link));
    if (link->context->err)
        event_active(link->writable, EV_WRITE, 0);
    else
        event_add(link->readable, NULL);
    return link;
}

void link_send(struct link *link, struct link_call *call)
{
    assert(!link->is_closed);
    if (TAILQ_EMPTY(&link->calls)) {
        link->deadline = clock_steady() + link->config->timeout;
        if (!evtimer_pending(link->timer, NULL))
            arm_timer(link);
    }
    TAILQ_INSERT_TAIL(&link->calls, call, queue);
    redisAppendFormattedCommand(link->context, call->command.data, call->command.length);
    if (!event_pending(link->writable, EV_WRITE, NULL))
        event_active(link->writable, EV_WRITE, 0);
}

struct question {
    struct link_call call;
    link_answer *answer;
    void *argument;
};

static void on_answer(struct link_call *call, struct link *link, redisReply *reply)
{
    struct question *question = CONTAINER_OF(call, struct question, call);
    if (reply && question->answer)
        question->answer(question->argument, link, reply);
    freeReplyObject(reply);
    redisFreeCommand((char *)call->command.data);
    free(question);
}

void link_ask(struct link *link, link_answer *answer, void *argument, const char *format, ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);

    struct question *question = NEW(struct question, 1);
    *question = (struct question){
        {.command = {must_have(command), (size_t)length}, .done = on_answer}, answer, argument};
    link_send(link, &question->call);
}

const struct address *link_address(const struct link *link)
{
    return &link->address;
}
