#include "redis/redis.h"

#include "base/clock.h"
#include "redis/scripts.h"
#include "redis/servers.h"
#include "redis/tls.h"
#include "redis/topology.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_RESENDS 16

/* While a slot migrates, a command on several keys is put off unless all of them exist. */
#define TRY_AGAIN_PAUSE 10

struct call {
    struct link_call link_call;
    struct redis *redis;
    redis_callback *callback; /* NULL in a batch */
    void *argument;
    size_t place;
    int resends;
    char key[]; /* empty for the server that is being scanned */
};

struct redis {
    struct link_setup setup;
    const _Atomic uint64_t *expected_identity;
    uint64_t identity;
    struct servers *servers; /* NULL while not connected */
    bool is_ready;
    size_t scanned;           /* the index of a server */
    struct link_calls parked; /* until ready, or until `unparker` rings */
    struct event *unparker;
    struct {
        redisReply **replies;
        size_t count;
        size_t capacity;
        size_t unanswered;
        bool is_open;
        bool has_failed;
    } batch;
    struct error error;
};

static void finish(struct call *call, redisReply *reply)
{
    struct redis *redis = call->redis;
    if (call->callback) {
        call->callback(reply, call->argument);
        freeReplyObject(reply);
    } else {
        redis->batch.replies[call->place] = reply;
        redis->batch.has_failed |= !reply;
        redis->batch.unanswered--;
    }
    redisFreeCommand((char *)call->link_call.command.data);
    free(call);
}

static void on_failed(void *argument, const char *reason)
{
    struct redis *redis = argument;
    struct servers *servers = redis->servers;
    struct link_calls parked = TAILQ_HEAD_INITIALIZER(parked);
    /* The client is marked as disconnected first, because the calls' callbacks may send again. */
    failure(&redis->error, "%s", reason);
    redis->servers = NULL;
    redis->is_ready = false;
    TAILQ_CONCAT(&parked, &redis->parked, queue);
    servers_close(servers);
    for (struct link_call *call; (call = TAILQ_FIRST(&parked));) {
        TAILQ_REMOVE(&parked, call, queue);
        finish(CONTAINER_OF(call, struct call, link_call), NULL);
    }
}

static void send_now(struct call *call)
{
    const struct servers *servers = call->redis->servers;
    size_t index = *call->key ? servers_index_for(servers, call->key) : call->redis->scanned;
    link_send(servers_link(servers, index), &call->link_call);
}

static bool check_identity(struct redis *redis)
{
    if (!redis->expected_identity || redis->identity == *redis->expected_identity)
        return true;
    on_failed(redis, "it has restarted or failed over");
    return false;
}

static void unpark(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct redis *redis = argument;
    for (struct link_call *call; redis->is_ready && (call = TAILQ_FIRST(&redis->parked));) {
        TAILQ_REMOVE(&redis->parked, call, queue);
        send_now(CONTAINER_OF(call, struct call, link_call));
    }
}

static void on_ready(void *argument)
{
    struct redis *redis = argument;
    redis->identity = servers_identity(redis->servers);
    if (!check_identity(redis))
        return;
    redis->is_ready = true;
    unpark(-1, 0, redis);
}

static void dispatch(struct call *call)
{
    struct redis *redis = call->redis;
    if (redis->is_ready && check_identity(redis)) {
        send_now(call);
        return;
    }
    TAILQ_INSERT_TAIL(&redis->parked, &call->link_call, queue);
    if (!redis->servers)
        redis->servers =
            servers_new(&redis->setup, (struct servers_owner){on_ready, on_failed, redis});
}

/* Loads the script that a command has just lacked. A failure shows when that is sent again. */
static void load_script(struct link *link, struct span evalsha)
{
    const struct script *const *script = scripts;
    while (!memmem(evalsha.data, MIN(evalsha.length, 80), (*script)->sha, strlen((*script)->sha)))
        script++;
    link_ask(link, NULL, NULL, "SCRIPT LOAD %s", (*script)->source);
}

/* Sends the command again after a redirection or NOSCRIPT. False for any other error. */
static bool resend(struct call *call, struct link *link, struct span error)
{
    struct redis *redis = call->redis;
    struct span word = span_cut(&error, ' ');
    bool has_moved = span_equals(word, SPAN("MOVED"));
    if (span_equals(word, SPAN("TRYAGAIN"))) {
        TAILQ_INSERT_TAIL(&redis->parked, &call->link_call, queue);
        if (!evtimer_pending(redis->unparker, NULL))
            event_add(redis->unparker, CLOCK_TIMEVAL(TRY_AGAIN_PAUSE));
        return true;
    }
    if (span_equals(word, SPAN("NOSCRIPT")))
        load_script(link, call->link_call.command);
    else if (!(has_moved || span_equals(word, SPAN("ASK"))) ||
             !(link = servers_follow(redis->servers, link, error, has_moved)))
        return false;
    if (span_equals(word, SPAN("ASK")))
        link_ask(link, NULL, NULL, "ASKING");
    link_send(link, &call->link_call);
    return true;
}

static void on_reply(struct link_call *link_call, struct link *link, redisReply *reply)
{
    struct call *call = CONTAINER_OF(link_call, struct call, link_call);
    if (!reply || reply->type != REDIS_REPLY_ERROR) {
        finish(call, reply);
        return;
    }
    if (call->resends++ == MAX_RESENDS || !resend(call, link, span_of(reply->str))) {
        failure(&call->redis->error, "%s: %s", link_address(link)->text, reply->str);
        finish(call, NULL);
    }
    freeReplyObject(reply);
}

static struct call *call_new(struct redis *redis, const char *key, const char *format,
                             va_list arguments)
{
    char *command = NULL;
    int length = redisvFormatCommand(&command, format, arguments);
    size_t key_size = strlen(key) + 1;
    struct call *call = must_have(malloc(sizeof *call + key_size));
    *call = (struct call){
        .link_call = {.command = {must_have(command), (size_t)length}, .done = on_reply},
        .redis = redis};
    memcpy(call->key, key, key_size);
    return call;
}

void redis_send(struct redis *redis, redis_callback *callback, void *argument, const char *key,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct call *call = call_new(redis, key, format, arguments);
    va_end(arguments);
    call->callback = callback;
    call->argument = argument;
    dispatch(call);
}

static void clear_batch(struct redis *redis)
{
    for (size_t i = 0; i < redis->batch.count; i++)
        freeReplyObject(redis->batch.replies[i]);
    redis->batch.count = 0;
    redis->batch.has_failed = false;
}

static void open_batch(struct redis *redis)
{
    assert(redis->setup.may_block);
    if (redis->batch.is_open)
        return;
    clear_batch(redis);
    /* Finds a connection that the server closed while nobody ran the loop. */
    event_base_loop(redis->setup.loop, EVLOOP_NONBLOCK);
    redis->batch.is_open = true;
}

size_t redis_queue(struct redis *redis, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct call *call = call_new(redis, key, format, arguments);
    va_end(arguments);
    open_batch(redis);
    if (redis->batch.count == redis->batch.capacity) {
        redis->batch.capacity = MAX(2 * redis->batch.capacity, 16);
        redis->batch.replies = must_have(
            reallocarray(redis->batch.replies, redis->batch.capacity, sizeof(redisReply *)));
    }
    call->place = redis->batch.count++;
    redis->batch.unanswered++;
    dispatch(call);
    return redis->batch.count - 1;
}

bool redis_wait(struct redis *redis)
{
    if (!redis->batch.is_open)
        return true;
    while (redis->batch.unanswered)
        event_base_loop(redis->setup.loop, EVLOOP_ONCE);
    redis->batch.is_open = false;
    return !redis->batch.has_failed;
}

const redisReply *redis_reply(const struct redis *redis, size_t place)
{
    assert(!redis->batch.is_open && place < redis->batch.count);
    return redis->batch.replies[place];
}

bool redis_survey(struct redis *redis, uint64_t *identity)
{
    open_batch(redis);
    if (redis->is_ready) {
        redis->is_ready = false;
        servers_recheck(redis->servers);
    }
    redis_queue(redis, "", "PING");
    bool is_there = redis_wait(redis);
    *identity = redis->identity;
    return is_there;
}

bool redis_probe(struct redis *redis)
{
    bool has_key[TOPOLOGY_MAX_PRIMARIES] = {0};
    char key[CONFIG_MAX_PREFIX + 32];
    for (unsigned n = 0, found = 0;
         redis->is_ready && found < servers_count(redis->servers) && n < TOPOLOGY_SLOTS; n++) {
        snprintf(key, sizeof key, "%sshopcache:probe:%u",
                 redis->setup.config->prefix ? redis->setup.config->prefix : "", n);
        bool *has = &has_key[servers_index_for(redis->servers, key)];
        if (!*has)
            redis_queue(redis, key, "SET %s 1 PX 1", key);
        found += !*has;
        *has = true;
    }
    return redis_wait(redis) && redis->is_ready;
}

const redisReply *redis_scan(struct redis *redis, struct redis_scan *scan, const char *pattern)
{
    redis->scanned = scan->server;
    redis_queue(redis, "", "SCAN %s MATCH %s COUNT 1000", *scan->cursor ? scan->cursor : "0",
                pattern);
    if (!redis_wait(redis) || !redis->is_ready)
        return NULL;
    const redisReply *reply = redis_reply(redis, 0);
    snprintf(scan->cursor, sizeof scan->cursor, "%s", reply->element[0]->str);
    scan->server += strcmp(scan->cursor, "0") == 0;
    scan->is_over = scan->server >= servers_count(redis->servers);
    if (scan->is_over)
        scan->server = 0;
    return reply->element[1];
}

void redis_on_message(struct redis *redis, void (*callback)(void *argument, struct span text),
                      void *argument)
{
    redis->setup.on_message = callback;
    redis->setup.message_argument = argument;
}

const char *redis_error(const struct redis *redis)
{
    return redis->error.text;
}

struct redis *redis_new(const struct redis_config *config, struct event_base *loop,
                        const _Atomic uint64_t *identity)
{
    struct redis *redis = NEW(struct redis, 1);
    redis->setup = (struct link_setup){config, loop ? loop : must_have(event_base_new()),
                                       .may_block = !loop, tls_load(config->tls_ca)};
    redis->expected_identity = identity;
    TAILQ_INIT(&redis->parked);
    redis->unparker = must_have(evtimer_new(redis->setup.loop, unpark, redis));
    return redis;
}

void redis_free(struct redis *redis)
{
    if (redis->servers)
        on_failed(redis, "shutting down");
    assert(!redis->servers);
    clear_batch(redis);
    free(redis->batch.replies);
    event_free(redis->unparker);
    tls_unload(redis->setup.authorities);
    if (redis->setup.may_block)
        event_base_free(redis->setup.loop);
    free(redis);
}
