/*
 * The fakes of tests/unit/core, and how a test controls them.
 *
 * Each fake defines the functions of an object in libshopcache.a. The fakes are linked first, so
 * the linker never takes that object. If the link fails with "multiple definition", the product has
 * begun to call a function that a fake lacks: add that function to the fake.
 */
#pragma once

#include "map.h"

#include "redis/keys.h"
#include "worker/fastcgi.h"

/*
 * redis.c: one standalone server. A command runs when it is sent, and its reply waits until it is
 * delivered. So a test can put a write between the two.
 */
extern struct fake_redis {
    struct map keys;
    const char *failing;  /* the commands that fail without running, such as "SET store" */
    int64_t promoted_ttl; /* as the last store passed it */
} fake_redis;

/* Calls back for the commands that the client has sent so far, and returns how many there were. */
size_t fake_redis_deliver(struct redis *redis);

/* The same, but the connection broke and their replies were lost. */
size_t fake_redis_hang_up(struct redis *redis);

/* Does what invalidate.lua does. */
void fake_redis_invalidate(const struct keys *keys);

/* Sets a hot entry as store.lua does. `value` is from entry_write. */
void fake_redis_set_hot(const struct keys *keys, const char *value, int64_t expires_at);

/* mysql.c */
extern struct fake_mysql {
    struct map rows;
    size_t selects;
    size_t selected_ids;         /* over all SELECTs */
    enum db_fault fault;         /* of each statement, unless it is DB_FINE */
    bool is_locked;              /* a job that asks finds its table locked */
    bool is_express;             /* the express thread is running */
    bool is_slow;                /* a fault comes only after half of mysql.timeout */
    int64_t until;               /* when the :now of each result moves, or 0 */
    void (*during_select)(void); /* runs once, after the next SELECT has read its rows */
} fake_mysql;

/* Sets an id's row as JSON, or a list's rows with one on each line. */
void fake_mysql_set(const struct entity *entity, const char *id, const char *rows);

/* loaders.c: a job that has got a thread stays on it until the test runs it. */
extern struct fake_loaders {
    struct backends *backends;
    struct fake_run {
        struct job *job; /* the first of those that share the run */
        size_t thread;
    } runs[64]; /* the oldest first */
    size_t count;
    void (*before_done)(void); /* runs after each job, before the loop hears of its end */
} fake_loaders;

/* Runs the job at this place in `runs`, and then tells the loop that its thread is free. */
void fake_loaders_run(size_t place);

/* rebuilder.c: it remembers the last request. */
extern struct fake_rebuilder {
    size_t requests;
    struct entity *entity;
    char id[ID_MAX_BYTES + 1];
} fake_rebuilder;

void fake_rebuilder_run(struct backends *backends);

/* fastcgi.c: the last response. */
extern struct fake_fastcgi {
    size_t responses;
    int status;
    struct buf head;
    struct buf body;
} fake_fastcgi;

/* trace.c: what both backends were asked, in order, as in "SET MGET SELECT store". */
void trace_add(const char *word);

/* Returns the trace, which lasts until the next call, and starts a new one. */
const char *trace_take(void);
