#include "redis/primary.h"

void primary_init(struct primary *primary, const struct link_setup *setup, struct error *error)
{
    *primary = (struct primary){setup, .serial = 1, .error = error};
    TAILQ_INIT(&primary->parked);
}

void primary_close(struct primary *primary)
{
    struct link *link = primary->link;
    struct link_calls parked = TAILQ_HEAD_INITIALIZER(parked);
    if (!link)
        return;
    primary->link = NULL;
    primary->is_ready = false;
    primary->serial++;
    TAILQ_CONCAT(&parked, &primary->parked, queue);
    link_close(link);
    for (struct link_call *call; (call = TAILQ_FIRST(&parked));) {
        TAILQ_REMOVE(&parked, call, queue);
        call->done(call, NULL, NULL);
    }
}

static void on_failed(void *argument, struct link *link, const char *reason)
{
    struct primary *primary = argument;
    /* This is how twemproxy refuses a command. */
    bool is_cut_off = !primary->is_ready && strstr(reason, "closed the connection");
    failure(primary->error, "%s: %s%s", link_address(link)->text, reason,
            is_cut_off ? " before it replied to INFO, which any proxy has to pass on" : "");
    primary_close(primary);
}

static void on_reply(void *argument, struct link *link, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        on_failed(argument, link, reply->str);
}

static void on_login(void *argument, struct link *link, const redisReply *reply)
{
    struct error error;
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    failure(&error, "it refused the login (%.*s)", SPAN_FORMAT(link_login_error(reply)));
    on_failed(argument, link, error.text);
}

/* Returns why the server that sent this INFO reply must not be used, or NULL if it may be. */
static const char *find_fault(const struct redis_config *config, const redisReply *info)
{
    if (!info->str)
        return "it does not reply like Redis";
    if (info->type == REDIS_REPLY_ERROR)
        return info->str;
    if (strstr(info->str, "_mode:sentinel"))
        return "it is a sentinel; set mode = sentinel";
    /* A proxy may pass on the INFO of a shard. */
    bool has_tag = config->prefix && strchr(config->prefix, '{');
    if (config->mode != MODE_CLUSTER && !has_tag && strstr(info->str, "\ncluster_enabled:1"))
        return "it is part of a cluster; set mode = cluster, or behind a proxy, prefix = {name}:";
    if (strstr(info->str, "\nrole:slave"))
        return "it is a replica, not the primary";
    return strstr(info->str, "\nloading:1") ? "it is still loading its data" : NULL;
}

static void on_info(void *argument, struct link *link, const redisReply *reply)
{
    struct primary *primary = argument;
    const char *fault = find_fault(primary->setup->config, reply);
    if (fault) {
        on_failed(primary, link, fault);
        return;
    }
    primary->is_ready = true;
    for (struct link_call *call; (call = TAILQ_FIRST(&primary->parked));) {
        TAILQ_REMOVE(&primary->parked, call, queue);
        link_send(link, call);
    }
}

void primary_send(struct primary *primary, const struct address *address, struct link_call *call)
{
    if (primary->is_ready) {
        link_send(primary->link, call);
        return;
    }
    TAILQ_INSERT_TAIL(&primary->parked, call, queue);
    if (primary->link)
        return;
    const struct redis_config *config = primary->setup->config;
    primary->link = link_new(primary->setup, address, on_failed, primary);
    link_log_in(primary->link, config->user, config->password, on_login, primary);
    if (config->database)
        link_ask(primary->link, on_reply, primary, "SELECT %d", (int)config->database);
    link_ask(primary->link, on_info, primary, "INFO");
}

void primary_load_script(struct primary *primary, const char *source)
{
    link_ask(primary->link, on_reply, primary, "SCRIPT LOAD %s", source);
}
