/* A worker's keep-alive FastCGI connections, on libfcgi. Call everything here on the event loop. */
#pragma once

#include "worker/query.h"
#include "worker/write.h"

#define FASTCGI_MAX_CONNECTIONS 4096

/*
 * The FastCGI parameter that identifies a request from the shopcache command. An HTTP client cannot
 * forge it, because a client's headers all arrive with the prefix HTTP_.
 */
#define FASTCGI_COMMAND_PARAMETER "SHOPCACHE_COMMAND"

/* One HTTP request. Its connection owns it, and it is valid until fastcgi_finish. */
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
    bool opens_page; /* a browser is navigating to the URL, as routes.conf reports */
    struct buf body;
    bool is_body_too_large; /* over BODY_MAX_BYTES; `body` is then incomplete */
    int64_t arrived;        /* by clock_micros() */

    /*
     * The handler sets the remaining fields. `entity`, `id` and the union are not reset between
     * requests on one connection.
     */
    struct entity *entity;
    struct buf id;   /* the id in the path */
    bool is_private; /* the response needs a token, so no shared cache may store it */
    /* For responses.c: a struct response_label, or empty until the first part is noted. */
    struct buf label;
    struct turn turn; /* fastcgi_finish ends it */
    union {
        struct reader reader;
        struct write write;
        struct job describing;
        struct compound *compound;
    };
};

/*
 * Takes ownership of `listener`, which must be non-blocking. From the first fastcgi_tick on, each
 * complete request goes to `worker->handler`, which must see that fastcgi_finish is called for it.
 */
struct fastcgi *fastcgi_new(struct worker *worker, int listener);

/*
 * Starts accepting, or resumes after an accept failed or the connection limit was reached. Does
 * nothing once accepting has been stopped. Call it periodically.
 */
void fastcgi_tick(struct fastcgi *fastcgi);

/*
 * Sends the response and ends the request, which must not be used afterwards. Call it exactly once
 * for each request. `head` is the header lines with the blank line after them. A large body is sent
 * in turns, and takes the worker's `reply_body` along if that is where it lies. A failed write
 * closes the connection and is not reported.
 */
void fastcgi_finish(struct request *request, struct span head, struct span body);

/* Call it only when fastcgi_has_drained is true. */
void fastcgi_free(struct fastcgi *fastcgi);

/*
 * Closes the listener. Open connections are still served, and each response from now on makes nginx
 * close its connection, so no request is lost. Calling it again does nothing.
 */
void fastcgi_stop_accepting(struct fastcgi *fastcgi);

/* Stops accepting, and closes each connection as soon as it has no request. */
void fastcgi_close_idle(struct fastcgi *fastcgi);

/* True once accepting has stopped and every connection is closed. */
bool fastcgi_has_drained(const struct fastcgi *fastcgi);
