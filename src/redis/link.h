/*
 * A link is one pipelined connection to one Redis server, driven by an event loop. Only the thread
 * that runs the loop may use it. A link never reconnects, and it fails if the server is silent for
 * `[redis] timeout` while a reply is due.
 */
#pragma once

#include "config/config.h"
#include "redis/tls.h"

#include <event2/event.h>
#include <hiredis.h>
#include <sys/queue.h>

struct link;

/*
 * A command in flight. The caller embeds this in its own state, and keeps it and the bytes of
 * `command` alive until `done` is called.
 */
struct link_call {
    TAILQ_ENTRY(link_call) queue;
    struct span command; /* in Redis's wire format */
    /*
     * Called exactly once, and must free `reply`. `reply` is NULL if the link failed or was closed
     * first, and the command may then have run or not.
     */
    void (*done)(struct link_call *call, struct link *link, redisReply *reply);
};

TAILQ_HEAD(link_calls, link_call);

/* What all the links of one client have in common. It must outlive them. */
struct link_setup {
    const struct redis_config *config;
    struct event_base *loop;
    bool may_block; /* a name lookup may block, because nothing else runs on this loop */
    struct tls_files tls;
};

/*
 * Tells the owner that the link has failed. The link then ends its calls with no reply and frees
 * itself, so the owner must drop its pointer.
 */
typedef void link_failed(void *owner, struct link *link, const char *reason);

/*
 * Starts to connect, and never returns NULL. Calls may be sent at once. Any failure is reported
 * later, from the loop, through `failed`. It blocks only to look up a name, and only with
 * `setup->may_block`.
 */
struct link *link_new(const struct link_setup *setup, const struct address *address,
                      link_failed *failed, void *owner);

/*
 * Ends each waiting call with a NULL reply, and frees the link, without calling `failed`. It may be
 * called from any of the link's own callbacks.
 */
void link_close(struct link *link);

/*
 * Queues the call without blocking. Replies come in the order of the calls. Everything that is
 * queued during one turn of the loop goes out in one write. Do not send on a link that has failed
 * or been closed, as from a `done` that got NULL.
 */
void link_send(struct link *link, struct link_call *call);

/*
 * link_ask formats a command as hiredis does, and sends it. `handler`, unless NULL, gets the reply,
 * which may be an error reply and lasts only for the call. The handler is not called if the link
 * fails or is closed first.
 */
typedef void link_reply_handler(void *argument, struct link *link, const redisReply *reply);
void link_ask(struct link *link, link_reply_handler *handler, void *argument, const char *format,
              ...);

/* Has the link had no calls for 30 s, so that a firewall may have silently dropped it? */
bool link_is_idle(const struct link *link);

const struct address *link_address(const struct link *link);

/*
 * Sends AUTH as link_ask would. If `user` and `password` are both NULL, it sends nothing and never
 * calls `handler`.
 */
void link_log_in(struct link *link, const char *user, const char *password,
                 link_reply_handler *handler, void *argument);

/*
 * Returns the part of an error reply to AUTH that is safe to log. The rest may quote the password.
 */
struct span link_login_error(const redisReply *reply);
