/* A worker's FastCGI connections: many at once, kept open, on libfcgi. */
#pragma once

#include "worker/query.h"
#include "worker/write.h"

#define FASTCGI_MAX_CONNECTIONS 4096

/* The FastCGI parameter that marks a command's request. A client's headers all start with HTTP_. */
#define FASTCGI_COMMAND_PARAMETER "SHOPCACHE_COMMAND"

/* One HTTP request, from when nginx has passed it on until it is answered. */
struct request {
    struct worker *worker;
    /* Headers that were not sent are empty. */
    struct span method;
    struct span path;    /* decoded */
    struct span raw_uri; /* as the client sent it, with its query */
    struct span query;
    struct span authorization;
    struct span if_none_match;
    struct span if_match;
    bool is_from_command;
    bool opens_page; /* in a browser, by what routes.conf passes on */
    struct buf body;
    bool is_body_too_large;
    int64_t arrived; /* by clock_micros() */

    /* The handler's. */
    struct entity *entity;
    struct buf id;   /* in the path */
    bool is_private; /* the answer needs a token, so no shared cache may keep it */
    struct buf
        label; /* responses.c's: a struct response_label, from when the first part is noted */
    union {
        struct reader reader;
        struct write write;
        struct job describing;
    };
};

/* Takes over `listener`, which is not blocking, and passes each request to the worker's handler. */
struct fastcgi *fastcgi_new(struct worker *worker, int listener);

/* Starts to accept, or goes on after a connection could not be taken. Call it often. */
void fastcgi_tick(struct fastcgi *fastcgi);

/* Sends the answer. The request is gone when this returns. */
void fastcgi_finish(struct request *request, struct span head, struct span body);

/* Call it only once fastcgi_has_drained. */
void fastcgi_free(struct fastcgi *fastcgi);

/*
 * Closes the listener. The open connections are served until nginx closes them, which each answer
 * from now on makes it do.
 */
void fastcgi_stop_accepting(struct fastcgi *fastcgi);

/* Stops accepting, and closes each connection as soon as it has no request. */
void fastcgi_close_idle(struct fastcgi *fastcgi);

bool fastcgi_has_drained(const struct fastcgi *fastcgi);
