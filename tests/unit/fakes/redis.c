/*
 * Replaces redis/redis.c. The scripts are imitated, for the split layout and without promotion;
 * the system tests run the real ones.
 */
#include "fakes.h"

#include "redis/scripts.h"

#include <stdarg.h>

#define MAX_WORDS (5 + SQL_MAX_INPUTS)

struct redis_call {
    redis_callback *callback;
    void *argument;
    bool has_failed;
    redisReply reply;
    redisReply values[MAX_WORDS]; /* of an MGET */
    redisReply *elements[MAX_WORDS];
};

struct redis {
    struct redis_call *calls[2048];
    size_t count;
    size_t delivered;
};

struct fake_redis fake_redis;

static struct item *find(const char *key)
{
    return map_find(&fake_redis.keys, key);
}

static int64_t number(const char *word)
{
    return strtoll(word, NULL, 10);
}

static void set_hot(const char *key, const char *value, int64_t expires_at)
{
    struct buf entry = {0};
    buf_printf(&entry, "{\"expireTime\":%" PRId64 ",\"data\":%s}", expires_at, value);
    map_put(&fake_redis.keys, key, buf_text(&entry), 0);
    buf_free(&entry);
}

void fake_redis_set_hot(const struct keys *keys, const char *value, int64_t expires_at)
{
    set_hot(keys->hot, value, expires_at);
}

void fake_redis_invalidate(const struct keys *keys)
{
    map_delete(&fake_redis.keys, keys->lock);
    map_delete(&fake_redis.keys, keys->plain);
    const struct item *hot = find(keys->hot);
    if (!hot)
        return;
    struct buf entry = {0};
    buf_printf(&entry, "{\"revoked\":true,%s", hot->value + strlen("{"));
    map_put(&fake_redis.keys, keys->hot, buf_text(&entry), 0);
    buf_free(&entry);
}

static bool unlock(const char *lock, const char *token)
{
    const struct item *item = find(lock);
    if (!item || strcmp(item->value, token) != 0)
        return false;
    map_delete(&fake_redis.keys, lock);
    return true;
}

/* EVALSHA sha 4 lock plain hot lease token epoch value trailer ttl expire_time promoted_ttl mode */
static int store(char **words)
{
    const char *plain = words[4];
    const char *hot = words[5];
    const char *value = words[9];
    int64_t ttl = number(words[11]);
    const struct item *lease = find(words[6]);
    bool pins = strcmp(words[14], "pin") == 0;
    fake_redis.promoted_ttl = number(words[13]);
    if (!unlock(words[3], words[7]) || (lease ? number(lease->value) : 0) != number(words[8]))
        return 0;
    if (pins || !ttl)
        map_delete(&fake_redis.keys, plain);
    if (pins || find(hot)) {
        set_hot(hot, value, number(words[12]));
        return 2;
    }
    if (ttl)
        map_put(&fake_redis.keys, plain, value, ttl);
    return 1;
}

/* EVALSHA sha 1 key least ttl */
static bool renew(char **words)
{
    struct item *item = find(words[3]);
    if (!item || item->ttl >= number(words[4]))
        return false;
    item->ttl = number(words[5]);
    return true;
}

/* SET key value NX PX ttl */
static void set(struct redis_call *call, char **words)
{
    assert(strcmp(words[3], "NX") == 0 && strcmp(words[4], "PX") == 0);
    call->reply.type = find(words[1]) ? REDIS_REPLY_NIL : REDIS_REPLY_STATUS;
    if (call->reply.type == REDIS_REPLY_STATUS)
        map_put(&fake_redis.keys, words[1], words[2], number(words[5]));
}

/* PEXPIRE key ttl */
static bool expire(char **words)
{
    struct item *item = find(words[1]);
    if (item)
        item->ttl = number(words[2]);
    return item;
}

static void mget(struct redis_call *call, char **keys, size_t count)
{
    assert(count <= COUNT_OF(call->values));
    call->reply =
        (redisReply){.type = REDIS_REPLY_ARRAY, .elements = count, .element = call->elements};
    for (size_t i = 0; i < count; i++) {
        const struct item *item = find(keys[i]);
        redisReply *value = call->elements[i] = &call->values[i];
        value->type = item ? REDIS_REPLY_STRING : REDIS_REPLY_NIL;
        value->str = item ? span_copy(span_of(item->value)) : NULL;
        value->len = item ? strlen(item->value) : 0;
    }
}

static const char *name_of(char **words)
{
    return strcmp(words[1], script_store.sha) == 0    ? "store"
           : strcmp(words[1], script_unlock.sha) == 0 ? "unlock"
           : strcmp(words[1], script_renew.sha) == 0  ? "renew"
                                                      : words[0];
}

static void run(struct redis_call *call, char **words, size_t count)
{
    const char *name = name_of(words);
    call->reply.type = REDIS_REPLY_INTEGER;
    if (strcmp(name, "PTTL") == 0) { /* it goes with each MGET, and is left out of the trace */
        const struct item *item = find(words[1]);
        call->reply.integer = !item ? -2 : item->ttl ? item->ttl : -1;
        return;
    }
    trace_add(name);
    if (fake_redis.failing && strstr(fake_redis.failing, name))
        call->has_failed = true;
    else if (strcmp(name, "MGET") == 0)
        mget(call, words + 1, count - 1);
    else if (strcmp(name, "SET") == 0 && count == 6)
        set(call, words);
    else if (strcmp(name, "PEXPIRE") == 0 && count == 3)
        call->reply.integer = expire(words);
    else if (strcmp(name, "store") == 0 && count == 15)
        call->reply.integer = store(words);
    else if (strcmp(name, "unlock") == 0 && count == 5)
        call->reply.integer = unlock(words[3], words[4]);
    else if (strcmp(name, "renew") == 0 && count == 6)
        call->reply.integer = renew(words);
    else
        assert(!"the fake knows this command");
}

/* Cuts "*2\r\n$4\r\nMGET\r\n$1\r\na\r\n" into its words, in place, and returns their count. */
static size_t split(char *command, char *words[static MAX_WORDS])
{
    char *at = NULL;
    size_t count = strtoul(command + strlen("*"), &at, 10);
    assert(count >= 2 && count <= MAX_WORDS);
    for (size_t i = 0; i < count; i++) {
        size_t length = strtoul(at + strlen("\r\n$"), &at, 10);
        words[i] = at + strlen("\r\n");
        at = words[i] + length;
        *at = '\0';
    }
    return count;
}

static void forget_calls(struct redis *redis)
{
    while (redis->count) {
        struct redis_call *call = redis->calls[--redis->count];
        for (size_t i = 0; i < COUNT_OF(call->values); i++)
            free(call->values[i].str);
        free(call);
    }
    redis->delivered = 0;
}

/* Runs a command as hiredis formats it, and frees it. */
static size_t submit(struct redis *redis, redis_callback *callback, void *argument, char *command)
{
    if (redis->delivered == redis->count)
        forget_calls(redis);
    assert(redis->count < COUNT_OF(redis->calls));
    struct redis_call *call = redis->calls[redis->count] = NEW(struct redis_call, 1);
    call->callback = callback;
    call->argument = argument;
    char *words[MAX_WORDS];
    run(call, words, split(must_have(command), words));
    redisFreeCommand(command);
    return redis->count++;
}

static size_t start(struct redis *redis, redis_callback *callback, void *argument,
                    const char *format, va_list values)
{
    char *command = NULL;
    redisvFormatCommand(&command, format, values);
    return submit(redis, callback, argument, command);
}

void redis_send_words(struct redis *redis, redis_callback *callback, void *argument,
                      UNUSED struct redis_line line, const char **words, size_t count)
{
    char *command = NULL;
    redisFormatCommandArgv(&command, (int)count, words, NULL);
    submit(redis, callback, argument, command);
}

void redis_send(struct redis *redis, redis_callback *callback, void *argument,
                UNUSED const char *key, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    start(redis, callback, argument, format, values);
    va_end(values);
}

void redis_send_on(struct redis *redis, redis_callback *callback, void *argument,
                   UNUSED struct redis_line line, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    start(redis, callback, argument, format, values);
    va_end(values);
}

size_t redis_queue(struct redis *redis, UNUSED const char *key, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t place = start(redis, NULL, NULL, format, values);
    va_end(values);
    return place;
}

const redisReply *redis_reply(const struct redis *redis, size_t place)
{
    assert(place < redis->count);
    return redis->calls[place]->has_failed ? NULL : &redis->calls[place]->reply;
}

/* A command that a callback sends waits for the next delivery. */
size_t fake_redis_deliver(struct redis *redis)
{
    size_t count = redis->count - redis->delivered;
    for (size_t i = 0; i < count; i++, redis->delivered++) {
        const struct redis_call *call = redis->calls[redis->delivered];
        if (call->callback)
            call->callback(redis_reply(redis, redis->delivered), call->argument);
    }
    return count;
}

size_t fake_redis_hang_up(struct redis *redis)
{
    for (size_t i = redis->delivered; i < redis->count; i++)
        redis->calls[i]->has_failed = true;
    return fake_redis_deliver(redis);
}

bool redis_wait(struct redis *redis)
{
    bool has_failed = false;
    for (size_t i = redis->delivered; i < redis->count; i++)
        has_failed |= redis->calls[i]->has_failed;
    fake_redis_deliver(redis);
    return !has_failed;
}

enum redis_outcome redis_outcome(const struct redis *redis, size_t place)
{
    return redis_reply(redis, place) ? REDIS_DONE : REDIS_DOWN;
}

const char *redis_error(UNUSED const struct redis *redis)
{
    return "it failed";
}

const struct topology *redis_topology(UNUSED struct redis *redis)
{
    static const struct topology one_primary = {.count = 1};
    return &one_primary;
}

struct redis_line redis_line(UNUSED struct redis *redis, size_t primary)
{
    return (struct redis_line){.primary = primary};
}

struct redis *redis_new(UNUSED const struct redis_config *config, UNUSED struct event_base *loop,
                        UNUSED struct health *health)
{
    return NEW(struct redis, 1);
}

void redis_free(struct redis *redis)
{
    forget_calls(redis);
    free(redis);
}
