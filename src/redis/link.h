/* One pipelined connection to one Redis server, driven by an event loop. */
#pragma once

#include "config/config.h"
#include "redis/tls.h"

#include <event2/event.h>
#include <hiredis.h>
#include <sys/queue.h>

struct link;

/* A command on its way. The caller embeds it in whatever it needs to know about the command. */
struct link_call {
    TAILQ_ENTRY(link_call) queue;
    struct span command; /* in Redis's wire format */
    /* Called once, from the loop, and owns `reply`. That is NULL if the link failed first. */
    void (*done)(struct link_call *call, struct link *link, redisReply *reply);
};

TAILQ_HEAD(link_calls, link_call);

/* What all the links of one client have in common. It outlasts them. */
struct link_setup {
    const struct redis_config *config;
    struct event_base *loop;
    bool may_block; /* for a name lookup: nothing else runs on this loop */
    struct tls_files tls;
    void (*on_message)(void *argument, struct span text); /* for what is published; may be NULL */
    void *message_argument;
};

/* Tells the owner that the link is of no more use. Its calls are ended right after that. */
typedef void link_failed(void *owner, struct link *link, const char *reason);

/* Starts to connect. Calls may be sent at once; any failure is reported later, from the loop. */
struct link *link_new(const struct link_setup *setup, const struct address *address,
                      link_failed *failed, void *owner);

/* Ends the waiting calls with no reply. May be called from any of the link's own callbacks. */
void link_close(struct link *link);

/* Everything sent during one turn of the loop goes out in one write. */
void link_send(struct link *link, struct link_call *call);

/* Sends a command of our own. `handler` may be NULL, and is not called if the link fails first. */
typedef void link_reply_handler(void *argument, struct link *link, const redisReply *reply);
void link_ask(struct link *link, link_reply_handler *handler, void *argument, const char *format,
              ...);

/* Has the link been unused for so long that a firewall may have forgotten it? */
bool link_is_idle(const struct link *link);

const struct address *link_address(const struct link *link);

/* Sends AUTH, unless both `user` and `password` are NULL. */
void link_log_in(struct link *link, const char *user, const char *password,
                 link_reply_handler *handler, void *argument);

/* The part of an error reply to AUTH that may be logged. The rest may quote the password. */
struct span link_login_error(const redisReply *reply);
